"""Binary labelling by a minimum cut, with Dinic's algorithm.

PyMaxflow is under the GPL, and SciPy's solver takes 32-bit integers and cannot be called from compiled loops.
"""

import numpy as np

from coseg.files import Array
from coseg.vision.compiled import compiled

EMPTY = 1e-9


@compiled
def _levels(excess: Array, first: Array, following: Array, heads: Array, room: Array) -> tuple[Array, bool]:
    """Each node's distance from those with excess, or -1, and whether one that lacks flow is reached."""
    level, queue = np.full(len(excess), -1, np.int32), np.empty(len(excess), np.int32)
    end, place, reached = 0, 0, False
    for node in range(len(excess)):
        if excess[node] > EMPTY:
            level[node], queue[end] = 0, node
            end += 1
    while place < end:
        node = queue[place]
        place += 1
        reached = reached or excess[node] < -EMPTY
        arc = first[node]
        while arc >= 0:
            if room[arc] > EMPTY and level[heads[arc]] < 0:
                level[heads[arc]], queue[end] = level[node] + 1, heads[arc]
                end += 1
            arc = following[arc]
    return level, reached


@compiled
def _augment(excess: Array, level: Array, untried: Array, following: Array, heads: Array, room: Array) -> None:
    """Send flow down the levels until it is blocked."""
    path = np.empty(level.max() + 1, np.int32)
    for source in range(len(excess)):
        node, length = source, 0
        while excess[source] > EMPTY:
            arc = untried[node]
            if excess[node] < -EMPTY:
                flow = min(excess[source], -excess[node])
                for step in range(length):
                    flow = min(flow, room[path[step]])
                for step in range(length):
                    room[path[step]] -= flow
                    room[path[step] ^ 1] += flow
                excess[source] -= flow
                excess[node] += flow
                node, length = source, 0
            elif arc < 0:
                if not length:
                    break
                length -= 1
                node = heads[path[length] ^ 1]
                untried[node] = following[untried[node]]
            elif room[arc] > EMPTY and level[heads[arc]] == level[node] + 1:
                path[length], node = arc, heads[arc]
                length += 1
            else:
                untried[node] = following[arc]


@compiled
def graph_cut(gains: Array, edges: Array, weights: Array) -> Array:
    """The boolean labels that maximise the `gains` of true nodes less the `weights` of (E, 2) `edges` that are cut."""
    excess = gains.astype(np.float64)
    first = np.full(len(gains), -1, np.int32)
    following, heads = np.empty(2 * len(edges), np.int32), np.empty(2 * len(edges), np.int32)
    room = np.empty(2 * len(edges))
    for arc in range(2 * len(edges)):
        tail = edges[arc // 2, arc % 2]
        heads[arc], room[arc] = edges[arc // 2, 1 - arc % 2], weights[arc // 2]
        following[arc], first[tail] = first[tail], arc
    while True:
        level, reached = _levels(excess, first, following, heads, room)
        if not reached:
            return level >= 0
        _augment(excess, level, first.copy(), following, heads, room)
