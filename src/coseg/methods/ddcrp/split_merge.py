"""Metropolis-Hastings moves that split a class or merge two, by sequential allocation (Dahl 2003).

Eq. 6 moves one table at a time, and one table seldom pays for a new class. These moves keep the posterior as it is.
"""

import numpy as np

from coseg.files import Array
from coseg.methods.ddcrp.menu import Menu, free_dish, log_likelihood, serve
from coseg.vision.compiled import compiled


@compiled
def _log_seat(menu: Menu, dish: int, words: Array) -> float:
    """What the joint gains when a table joins a class: one term of eq. 6."""
    return float(np.log(menu.tables[dish] if menu.tables[dish] else menu.gamma) + log_likelihood(menu, dish, words))


@compiled
def _clear(menu: Menu, words: Array, tables: Array, dishes: Array) -> None:
    for table in tables:
        serve(menu, dishes[table], words[table], 1, -1)


@compiled
def _seat_together(menu: Menu, words: Array, tables: Array, dishes: Array, dish: int) -> float:
    """Seat `tables` in one class. Returns what the joint gains."""
    gain = 0.0
    for table in tables:
        gain += _log_seat(menu, dish, words[table])
        dishes[table] = dish
        serve(menu, dish, words[table], 1, 1)
    return gain


@compiled
def _seat_apart(menu: Menu, words: Array, tables: Array, dishes: Array, kept: int, other: int, chances: Array) -> float:
    """Seat the first of `tables` in `other`, and each of the rest there or in `kept`, by eq. 6 between the two.

    With no `chances` they go where `dishes` has them. Returns what the joint gains, less the log-chance of the draws.
    """
    gain = _seat_together(menu, words, tables[:1], dishes, other)
    for place in range(1, len(tables)):
        table = tables[place]
        stay = _log_seat(menu, kept, words[table])
        either = np.logaddexp(stay, _log_seat(menu, other, words[table]))
        if len(chances):
            dishes[table] = kept if chances[place] < np.exp(stay - either) else other
        serve(menu, dishes[table], words[table], 1, 1)
        gain += either
    return gain


@compiled
def split_or_merge(menu: Menu, words: Array, dishes: Array, moves: int, random: np.random.Generator) -> None:
    """Try `moves` times. `words` and `dishes` have a row for each table.

    Each move draws an anchor, which is a table or a known class and keeps its class, and another table. If the two
    share a class, that table starts a new one; if not, its class joins the anchor's. A known class joins no other.
    """
    for _ in range(moves):
        anchor, mover = random.integers(-menu.known, len(dishes)), random.integers(0, len(dishes))
        kept = int(dishes[anchor] if anchor >= 0 else -1 - anchor)
        splits = dishes[mover] == kept
        other = free_dish(menu) if splits else dishes[mover]
        if anchor == mover or other < menu.known:
            continue
        members = (dishes == kept) | (dishes == other)
        members[mover] = members[anchor if anchor >= 0 else mover] = False
        rest = np.flatnonzero(members)
        tables = np.append(mover, rest[np.argsort(random.random(len(rest)))])

        joined, parted = dishes.copy(), dishes.copy()
        _clear(menu, words, tables, dishes)
        together = _seat_together(menu, words, tables, joined, kept)
        _clear(menu, words, tables, joined)
        apart = _seat_apart(menu, words, tables, parted, kept, other, random.random(len(tables) * splits))
        accepted = np.log(random.random()) < (apart - together if splits else together - apart)
        if accepted == splits:
            dishes[:] = parted
            menu.used[0] = max(menu.used[0], other + 1)
        else:
            _clear(menu, words, tables, parted)
            _seat_together(menu, words, tables, dishes, kept)
