"""Stills, which have no motion: the subject is what draws attention and recurs in the photos that are most alike.

A first guess from attention gives masks. Those teach the subject's patches and colours, which give the final masks.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Summary
from coseg.methods.hybrid.cues import subject_cue
from coseg.methods.hybrid.keyframes import Keyframes
from coseg.methods.hybrid.packing import Found, describe, restore, shrink
from coseg.methods.hybrid.proposals import SMALLEST, Proposal, ask, in_one_place, large_pieces, propose, spread_points
from coseg.methods.hybrid.tracking import united
from coseg.models.networks import Description
from coseg.vision.colours import colour_codes, colour_counts, colour_odds
from coseg.vision.regions import dilate, distance_to, resample, share_inside
from coseg.vision.vectors import prototypes, ridge

KINDS = 32  # of patch in a photo
COMPANY = 12  # photos that are compared
GUESS_RIDGE, LESSON_RIDGE = 0.4, 8.0  # for each photo
SUBJECT = 0.5  # of the strongest cue, from which a kind of patch is guessed to be the subject
GUESS_DOUBT, LESSON_DOUBT = 0.27, -0.2  # the classifier's score from which a patch is evidence for the subject
COLOUR_WEIGHT = 0.2
EDGE_WEIGHT, SURE = 6.0, 3.0  # of the evidence against SAM's logits, which count up to SURE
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


def _companies(photos: Sequence[Summary]) -> Iterator[tuple[list[Summary], Array]]:
    """For each photo, those most like it, itself among them, and their cosines to it."""
    tokens = restore(np.array([photo["token"] for photo in photos]))
    for token in tokens:
        places = np.argsort(-(likeness := tokens @ token), kind="stable")[:COMPANY]
        yield [photos[place] for place in places], likeness[places]


def _stacked(company: Sequence[Summary], name: str) -> Array:
    return np.array([photo[name] for photo in company])


def _classifier(kinds: Array, signs: Array, weights: Array, penalty: float, doubt: float) -> Array:
    """Weights on a patch, the offset last."""
    inputs = np.column_stack([kinds, np.full(len(kinds), 0.5)])
    fitted = ridge(inputs, signs.ravel(), weights.ravel(), penalty)
    return np.append(fitted[:-1], fitted[-1] / 2 - doubt).astype(np.float32)


def guesses(photos: Sequence[Summary]) -> Iterator[Arrays]:
    """For each photo, a classifier of the patches that draw attention and recur."""
    for company, _ in _companies(photos):
        kinds, cues = restore(np.concatenate(_stacked(company, "kinds"))), _stacked(company, "kind_cues")
        if len(company) > 1:
            matches = (kinds @ kinds.T).reshape(len(company), KINDS, len(company), KINDS).max(-1)
            cues = cues * np.maximum(matches.sum(-1) - 1, 1e-3)
        signs = np.clip(5 * (cues / np.percentile(cues, 92, axis=1, keepdims=True) - SUBJECT), -1, 1)
        weights = np.sqrt(_stacked(company, "kind_counts"))
        penalty = GUESS_RIDGE * len(company)
        yield {"guess": 0.75 * _classifier(kinds, signs, weights / weights.mean(), penalty, GUESS_DOUBT)}


def teachings(photos: Sequence[Summary]) -> Iterator[Arrays]:
    """For each photo, a classifier of the patches and colours that the guesses took. Unlike photos have little say."""
    for company, likeness in _companies(photos):
        say = np.clip(2 * likeness, 0, 1) ** 4
        kinds, signs = restore(np.concatenate(_stacked(company, "kinds"))), 2 * _stacked(company, "kind_shares") - 1
        weights = say[:, None] * _stacked(company, "kind_counts")
        yield {
            "teaching": 0.5 * _classifier(kinds, signs, weights, LESSON_RIDGE * say.sum(), LESSON_DOUBT),
            "colours": colour_odds(np.tensordot(say, _stacked(company, "colours"), 1)).astype(np.float16),
        }


def _evidence(keyframes: Keyframes, patches: Array, classifier: Array) -> Array:
    return resample(np.clip(patches @ classifier[:-1] + classifier[-1], -0.65, 0.4), keyframes.cells)


def _fullest(keyframes: Keyframes, evidence: Array) -> list[Proposal]:
    """SAM's masks that hold the most evidence, one after another."""
    networks, likely = keyframes.networks, evidence > 0
    rivals = [rival for blob in large_pieces(likely)[:4] for rival in propose(networks, keyframes[0], blob)]
    for point in spread_points(likely, POINTS) if likely.any() else ():
        rivals += ask(networks, keyframes[0], [point])
    rivals = [Proposal(in_one_place(each.logits), each.quality) for each in rivals if each.quality >= LEAST_QUALITY]
    taken, chosen = np.zeros_like(likely), list[Proposal]()

    def gain(rival: Proposal) -> float:
        return float(evidence[rival.mask & ~taken].sum() * rival.quality)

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
    return chosen


def guessed(keyframes: Keyframes, summary: Arrays, question: Arrays) -> Arrays:
    """What a photo's first masks hold: the share of each kind of patch, and colours."""
    patches = keyframes.scouts()[0].patches
    mask = np.zeros(keyframes.cells, bool)
    for proposal in _fullest(keyframes, _evidence(keyframes, patches, question["guess"])):
        mask |= proposal.mask
    members = (patches @ restore(summary["kinds"]).T).argmax(-1).ravel()
    shares = np.bincount(members, resample(mask, patches.shape).ravel(), KINDS) / np.maximum(summary["kind_counts"], 1)
    picture = cv2.resize(keyframes.pictures[0], keyframes.canvas, interpolation=cv2.INTER_AREA)
    counts = colour_counts(picture, resample(mask, picture.shape) > 0.5)
    return {"kind_shares": shares, "colours": np.minimum(counts, 2**16 - 1).astype(np.uint16)}


def subjects(keyframes: Keyframes, question: Arrays) -> list[Found]:
    """The fullest masks, each grown into the evidence nearest to it and cut back where there is none."""
    odds = np.clip(question["colours"].astype(np.float32), -SURE, SURE)[colour_codes(keyframes.pictures[0])]
    evidence = _evidence(keyframes, keyframes.scouts()[0].patches, question["teaching"])
    evidence = evidence + COLOUR_WEIGHT * resample(odds, keyframes.cells)
    chosen, found = _fullest(keyframes, evidence), []
    distances = np.array([distance_to(each.mask) for each in chosen])
    for each, distance in zip(chosen, distances, strict=True):
        logits = np.clip(each.logits, -SURE, SURE) + EDGE_WEIGHT * evidence
        logits = np.where(distance <= distances.min(0), logits, np.minimum(logits, -SURE))
        if (grown := Proposal(in_one_place(logits, each.mask), each.quality)).area >= SMALLEST:
            confidence = each.quality * min(1.0, 0.6 + float(evidence[grown.mask].mean()) / 2)
            found.append(describe(keyframes, {0: grown}, confidence))
    return found
