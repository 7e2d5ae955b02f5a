"""Stills, which have no motion: the subject is what draws attention and recurs in the photos that are most alike."""

from collections.abc import Iterator, Sequence

import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Summary
from coseg.methods.hybrid.cues import subject_cue
from coseg.methods.hybrid.keyframes import Keyframes
from coseg.methods.hybrid.packing import Found, describe, restore, shrink
from coseg.methods.hybrid.proposals import Proposal, ask, in_one_place, large_pieces, propose, spread_points
from coseg.methods.hybrid.tracking import united
from coseg.models.networks import Description
from coseg.vision.regions import dilate, resample, share_inside
from coseg.vision.vectors import prototypes, ridge

KINDS = 32  # of patch in a photo
COMPANY = 12  # photos that are compared
RIDGE = 5.0
SUBJECT = 0.5  # of the strongest cue, from which a kind of patch is taught as the subject
LEAST_EVIDENCE = 0.7  # the mean within an object
POINTS = 24
LEAST_QUALITY = 0.4
LEAST_GAIN = 0.005  # of the area that is chosen already
CRUMB = 0.25  # a mask that touches another and is smaller than this share of it is a piece of it


def kinds_of(description: Description) -> Arrays:
    """A photo for `link`: its kinds of patch, how many there are of each, and how much of a subject each is."""
    patches = description.patches.reshape(-1, description.patches.shape[-1])
    kinds = prototypes(patches, KINDS)
    members = (patches @ kinds.T).argmax(1)
    counts = np.bincount(members, minlength=KINDS)
    cues = np.bincount(members, subject_cue(description).ravel(), KINDS) / np.maximum(counts, 1)
    return {"kinds": shrink(kinds), "kind_counts": counts, "kind_cues": cues, "token": shrink(description.token)}


def classifiers(photos: Sequence[Summary]) -> Iterator[Array]:
    """For each photo, the weights that tell its subject's patches from the rest, the offset last."""
    tokens = restore(np.array([photo["token"] for photo in photos]))
    for token in tokens:
        company = [photos[place] for place in np.argsort(-(tokens @ token), kind="stable")[:COMPANY]]
        kinds, cues = (
            restore(np.array([each["kinds"] for each in company])),
            np.array([each["kind_cues"] for each in company]),
        )
        flat = kinds.reshape(-1, kinds.shape[-1])
        if len(company) > 1:
            matches = (flat @ flat.T).reshape(len(company), KINDS, len(company), KINDS).max(-1)
            cues = cues * np.maximum(matches.sum(-1) - 1, 1e-3)
        signs = np.clip(5 * (cues / np.percentile(cues, 92, axis=1, keepdims=True) - SUBJECT), -1, 1)
        weights = np.sqrt(np.concatenate([each["kind_counts"] for each in company]))
        inputs = np.column_stack([flat, np.full(len(flat), 0.5)])
        yield ridge(inputs, signs.ravel(), weights / weights.mean(), RIDGE * len(company) / COMPANY).astype(np.float32)


def subjects(keyframes: Keyframes, classifier: Array) -> list[Found]:
    """SAM's masks that hold the most evidence, one after another."""
    networks, patches = keyframes.networks, keyframes.scouts()[0].patches
    evidence = resample(np.clip(0.5 + 0.75 * (patches @ classifier[:-1] + classifier[-1] / 2), 0, 1), keyframes.cells)
    likely = evidence > LEAST_EVIDENCE
    rivals = [rival for blob in large_pieces(likely)[:4] for rival in propose(networks, keyframes[0], blob)]
    for point in spread_points(likely, POINTS) if likely.any() else ():
        rivals += ask(networks, keyframes[0], [point])
    rivals = [Proposal(in_one_place(each.logits), each.quality) for each in rivals if each.quality >= LEAST_QUALITY]
    taken, chosen = np.zeros_like(likely), list[Proposal]()

    def gain(rival: Proposal) -> float:
        return float((evidence - LEAST_EVIDENCE)[rival.mask & ~taken].sum() * rival.quality)

    while rivals and gain(best := max(rivals, key=gain)) > LEAST_GAIN * sum(each.area for each in chosen):
        hosts = (
            n
            for n, each in enumerate(chosen)
            if best.area < CRUMB * each.area or share_inside(best.mask, each.mask) > 0.3
        )
        if (host := next((n for n in hosts if (dilate(best.mask, 1) & chosen[n].mask).any()), None)) is None:
            chosen.append(best)
        else:
            chosen[host] = united({0: chosen[host]}, {0: best})[0]
        taken |= best.mask
    return [describe(keyframes, {0: each}, each.quality * float(evidence[each.mask].mean())) for each in chosen]
