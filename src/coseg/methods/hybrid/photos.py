"""Stills, which have no motion: the subject is what draws attention and recurs in the photos that are most alike.

A first guess from attention gives masks. The patches and colours of those train classifiers for the final masks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.attention import subject_cue
from coseg.methods.base import Analysis, Footage, Known
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.describing import describe
from coseg.methods.hybrid.finder import Finder, Request
from coseg.methods.hybrid.outlining import whole_view, without_strays
from coseg.methods.hybrid.storing import store
from coseg.methods.hybrid.tracklets import Candidate, Source, Tracklet
from coseg.methods.prompts import SMALLEST, Proposal, ask, propose, spread_points
from coseg.methods.records import pack, read, unpack
from coseg.models.networks import Description
from coseg.vision.background import Background
from coseg.vision.colours import colour_codes, colour_counts, colour_odds
from coseg.vision.flow import grey
from coseg.vision.masks import Mask
from coseg.vision.regions import components, dilate, distance_to, resample, share_inside
from coseg.vision.vectors import prototypes, quantised, ridge, unit

KINDS = 32  # of patch in a photo
COMPANY = 12  # photos that are compared
GUESS_RIDGE, FINAL_RIDGE = 0.4, 8.0  # for each photo
SUBJECT = 0.5  # of the strongest cue, from which a kind of patch is guessed to be the subject
GUESS_DOUBT, FINAL_DOUBT = 0.27, -0.2  # the classifier's score from which a patch is evidence for the subject
COLOUR_WEIGHT = 0.2
EDGE_WEIGHT, SURE = 6.0, 3.0  # of the evidence against SAM's logits, which count up to SURE
POINTS = 24
LEAST_QUALITY = 0.4
LEAST_GAIN = 0.005  # of the area that is chosen already
CRUMB = 0.25  # a mask that touches another and is smaller than this share of it is a piece of it
SAME_VIEW = 0.6  # the correlation of a photo's edges with the background's


@dataclass(frozen=True)
class Patches:
    """A photo's kinds of patch, how many there are of each, and how much of a subject each is."""

    kinds: Array
    counts: Array
    cues: Array
    token: Array


@dataclass(frozen=True)
class Guess:
    """A request: a classifier of the patches that draw attention and recur."""

    classifier: Array


@dataclass(frozen=True)
class Guessed:
    """What a photo's first masks hold: the share of each kind of patch, and colours."""

    shares: Array
    colours: Array


@dataclass(frozen=True)
class Subject:
    """A request: classifiers of the patches and colours that the guesses took."""

    classifier: Array
    odds: Array


def shows_one_view(pictures: Sequence[Array], background: Background) -> bool:
    """Whether photos are a fixed camera's. Photos of a clear sky have a background too, but no edges in common."""

    def edges(picture: Array) -> Array:
        return np.asarray(cv2.Laplacian(grey(picture, (128, 128)), cv2.CV_32F)).ravel()

    common = unit(edges(background.picture))
    return bool(np.median([unit(edges(picture)) @ common for picture in pictures]) >= SAME_VIEW)


def _patches(description: Description) -> Patches:
    patches = description.patches.reshape(-1, description.patches.shape[-1])
    kinds = prototypes(patches, KINDS)
    members = (patches @ kinds.T).argmax(1)
    counts = np.bincount(members, minlength=KINDS)
    cues = np.bincount(members, subject_cue(description).ravel(), KINDS) / np.maximum(counts, 1)
    return Patches(quantised(kinds), counts, cues, quantised(description.token))


def _classifier(company: Sequence[Patches], signs: Array, weights: Array, penalty: float, doubt: float) -> Array:
    """Weights on a patch, the offset last."""
    kinds = unit(np.concatenate([each.kinds for each in company]))
    fitted = ridge(np.column_stack([kinds, np.full(len(kinds), 0.5)]), signs.ravel(), weights.ravel(), penalty)
    return np.append(fitted[:-1], fitted[-1] / 2 - doubt).astype(np.float32)


def _guess(company: Sequence[Patches]) -> Guess:
    kinds, cues = unit(np.concatenate([each.kinds for each in company])), np.array([each.cues for each in company])
    if len(company) > 1:
        matches = (kinds @ kinds.T).reshape(len(company), KINDS, len(company), KINDS).max(-1)
        cues = cues * np.maximum(matches.sum(-1) - 1, 1e-3)
    signs = np.clip(5 * (cues / np.percentile(cues, 92, axis=1, keepdims=True) - SUBJECT), -1, 1)
    weights = np.sqrt([each.counts for each in company])
    return Guess(0.75 * _classifier(company, signs, weights / weights.mean(), GUESS_RIDGE * len(company), GUESS_DOUBT))


def _subject(company: Sequence[Patches], guesses: Sequence[Guessed], similarities: Array) -> Subject:
    say = np.clip(2 * similarities, 0, 1) ** 4  # unlike photos have little
    signs, weights = (
        2 * np.array([each.shares for each in guesses]) - 1,
        say[:, None] * [each.counts for each in company],
    )
    odds = colour_odds(np.tensordot(say, [each.colours for each in guesses], 1))
    return Subject(
        0.5 * _classifier(company, signs, weights, FINAL_RIDGE * say.sum(), FINAL_DOUBT), odds.astype(np.float16)
    )


def _evidence(context: Context, classifier: Array) -> Array:
    scores = context.descriptions[0].patches @ classifier[:-1] + classifier[-1]
    cells = whole_view(context, 0).cells
    evidence = resample(np.clip(scores, -0.65, 0.4), cells)
    return np.where(context.cells([context.region], cells), evidence, -0.65) if context.region else evidence


def _fullest(context: Context, evidence: Array) -> list[Proposal]:
    """SAM's masks that hold the most evidence, one after another."""
    networks, embedding, likely = context.networks, context.embedding(0), evidence > 0
    blobs = sorted(components(likely), key=np.count_nonzero, reverse=True)[:4]
    blobs = [blob for blob in blobs if blob.sum() >= max(2 * SMALLEST, 0.1 * blobs[0].sum())]
    rivals = [rival for blob in blobs for rival in propose(networks, embedding, blob)]
    for point in spread_points(likely, POINTS) if likely.any() else ():
        rivals += ask(networks, embedding, [point])
    rivals = [Proposal(without_strays(each.logits), each.quality) for each in rivals if each.quality >= LEAST_QUALITY]
    taken, chosen = np.zeros_like(likely), list[Proposal]()

    def gain(rival: Proposal) -> float:
        return float(evidence[rival.mask & ~taken].sum() * rival.quality)

    def is_part(rival: Proposal, of: Proposal) -> bool:
        is_minor = rival.area < CRUMB * of.area or share_inside(rival.mask, of.mask) > 0.3
        return is_minor and bool((dilate(rival.mask, 1) & of.mask).any())

    while rivals:
        best = max(rivals, key=gain)
        if gain(best) <= LEAST_GAIN * sum(each.area for each in chosen):
            break
        host = next((place for place, each in enumerate(chosen) if is_part(best, each)), None)
        if host is None:
            chosen.append(best)
        else:
            chosen[host] = Proposal(np.maximum(chosen[host].logits, best.logits), chosen[host].quality)
        taken |= best.mask
    return chosen


def _guessed(context: Context, own: Patches, guess: Guess) -> Guessed:
    patches, evidence = context.descriptions[0].patches, _evidence(context, guess.classifier)
    mask = np.any([np.zeros(evidence.shape, bool), *(each.mask for each in _fullest(context, evidence))], axis=0)
    members = (patches @ unit(own.kinds).T).argmax(-1).ravel()
    shares = np.bincount(members, resample(mask, patches.shape).ravel(), KINDS) / np.maximum(own.counts, 1)
    picture = context.crop(0, context.whole, (context.canvas,) * 2)
    counts = colour_counts(picture, resample(mask, picture.shape) > 0.5)
    return Guessed(shares, np.minimum(counts, 2**16 - 1).astype(np.uint16))


def _subjects(context: Context, subject: Subject) -> list[Tracklet]:
    """The fullest masks, each grown into the evidence nearest to it and cut back where there is none."""
    odds = np.clip(subject.odds.astype(np.float32), -SURE, SURE)[colour_codes(context.pictures[0])]
    evidence = _evidence(context, subject.classifier)
    evidence = evidence + COLOUR_WEIGHT * resample(odds, evidence.shape)
    chosen, found = _fullest(context, evidence), []
    distances = np.array([distance_to(each.mask) for each in chosen])
    for each, distance in zip(chosen, distances, strict=True):
        logits = np.clip(each.logits, -SURE, SURE) + EDGE_WEIGHT * evidence
        logits = without_strays(np.where(distance <= distances.min(0), logits, np.minimum(logits, -SURE)), each.mask)
        if np.count_nonzero(logits > 0) >= SMALLEST:
            doubt = 1 - each.quality * min(1.0, 0.6 + float(evidence[logits > 0].mean()) / 2)
            candidate = Candidate(Mask(context.whole, logits), predicted_iou=each.quality)
            found.append(Tracklet(Source.SALIENCY, {0: candidate}, score=1 - doubt * (1 - context.settings.accepted)))
    describe(context, found)
    return found


class PhotoFinder:
    """A fixed camera's photos have a background, and go to the finder for video, so that empty ones stay empty."""

    def __init__(self, fixed: Finder) -> None:
        self.fixed = fixed

    def analyse(self, context: Context) -> Analysis:
        if context.background:
            return self.fixed.analyse(context)
        return store(context, []).adding(pack(_patches(context.descriptions[0])))

    def requests(self, videos: Sequence[Footage], known: Known, turn: int) -> Iterator[Request]:
        summaries = {(video, chunk): each.arrays for video, own in enumerate(videos) for chunk, each in enumerate(own)}
        photos = {place: patches for place, arrays in summaries.items() if (patches := unpack(Patches, arrays))}
        places, tokens = list(photos), unit(np.array([each.token for each in photos.values()]))
        for place, token in zip(places, tokens, strict=True) if turn < 2 else ():
            similarities = tokens @ token
            nearest = np.argsort(-similarities, kind="stable")[:COMPANY]
            company = [photos[places[n]] for n in nearest]
            if turn == 0:
                yield *place, pack(_guess(company))
            else:
                guesses = [read(Guessed, summaries[places[n]]) for n in nearest]
                yield *place, pack(_subject(company, guesses, similarities[nearest]))

    def revise(self, context: Context, analysis: Analysis, request: Arrays) -> Analysis:
        if guess := unpack(Guess, request):
            return analysis.adding(pack(_guessed(context, read(Patches, analysis.summary), guess)))
        stored = store(context, _subjects(context, read(Subject, request)))
        return analysis.adding(stored.summary, stored.detail)
