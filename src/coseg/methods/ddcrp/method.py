"""`ddcrp` as the pipeline's three steps."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from coseg.files import Array, Arrays
from coseg.methods.base import Analysis, Clip, Footage, Known, Linked, Linking
from coseg.methods.ddcrp.gibbs import Chain
from coseg.methods.ddcrp.prior import link_prior
from coseg.methods.ddcrp.video import SUPERPIXELS, video_graph
from coseg.methods.ddcrp.words import DeepWords, FirstWords, PatchWords, Words
from coseg.methods.papers import NETWORK_PATCHES, PaperMethod, reduced
from coseg.models.networks import FEATURES, patch_grid
from coseg.options import Options
from coseg.vision.superpixels import histograms, superpixels
from coseg.vision.vectors import spread, sum_by

SAMPLES = 300  # descriptors of a frame, for the codebook
FIRST_WIDTHS = (6, FEATURES)  # of the codebooks in results of format 1
MOST_SUPERPIXELS = 400_000  # in a job, at three hops
KEPT_SAMPLES = 20
FIRST_POWER = 0.05  # of the likelihood, which rises to 1 over ...
ANNEALED = 0.4  # ... this share of the sweeps


class Ddcrp(PaperMethod):
    version = 2
    vocabulary_frames = 8

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.superpixels = options.superpixels or SUPERPIXELS
        self.most_frames = int(MOST_SUPERPIXELS / self.superpixels / max(1, options.hops / 3) ** 3)

    def _embed(self, picture: Array) -> Array:
        return self.networks.describe([picture], patch_grid(picture.shape, NETWORK_PATCHES))[0].patches

    @property
    def words(self) -> Words:
        if self.vocabulary.shape[-1] in FIRST_WIDTHS:
            return FirstWords(self._embed if self.deep else None)
        return DeepWords(self._embed) if self.deep else PatchWords()

    def sample(self, clip: Clip) -> Array:
        random, samples = np.random.default_rng(self.options.seed), []
        for picture in clip.pictures:
            described = self.words.describe(picture, superpixels(reduced(picture, self.options.size), self.superpixels))
            samples.append(random.permutation(described.reshape(-1, described.shape[-1]))[:SAMPLES])
        return np.concatenate(samples)

    def fit(self, samples: Array) -> Array:
        return self.words.fit(samples, self.options.words, self.options.seed)

    def analyse(self, clip: Clip) -> Analysis:
        graph = video_graph([reduced(picture, self.options.size) for picture in clip.pictures], self.superpixels)
        random = np.random.default_rng(self.options.seed)
        frames = zip(clip.pictures, graph.labels, strict=True)
        found = [
            self.words.count(picture, labels - labels.min(), self.vocabulary, random) for picture, labels in frames
        ]
        counts = np.concatenate(found).astype(np.int32)
        summary = {"counts": counts, "motion": graph.motion, "edges": graph.edges, "last": graph.labels[-1].min()}
        return Analysis(summary, {"labels": graph.labels})

    def link(self, videos: Sequence[Footage], known: Known) -> Linking:
        options = self.options
        chunks = [summary for footage in videos for summary in footage]
        # The superpixels of a frame that two chunks share are counted once, as the later chunk's.
        goes_on = [summary.continues for summary in chunks[1:]] + [False]
        sizes = [int(s["last"]) if shared else len(s["motion"]) for s, shared in zip(chunks, goes_on, strict=True)]
        starts = np.cumsum([0, *sizes])
        counts, motion = (
            np.concatenate([s[name][:n] for s, n in zip(chunks, sizes, strict=True)]) for name in ("counts", "motion")
        )
        edges = np.concatenate([summary["edges"] + start for summary, start in zip(chunks, starts, strict=False)])
        prior = link_prior(edges, motion, options.alpha, options.hops, options.decay)
        chain = Chain(prior, counts, options.gamma, options.dirichlet, known, options.seed)
        agreement, trace = _run(chain, options.sweeps)
        linked, place = [], 0
        for footage in videos:
            own = slice(starts[place], starts[place + len(footage)])
            _, firsts, pieces, areas = np.unique(chain.tables[own], True, True, True)
            plans = [
                {"pieces": 1 + pieces[starts[place + n] - own.start :][: len(summary["motion"])]}
                for n, summary in enumerate(footage)
            ]
            confidence = np.bincount(pieces, agreement[own]) / areas
            linked.append(Linked(chain.dishes[own][firsts], confidence, sum_by(pieces, counts[own], len(areas)), plans))
            place += len(footage)
        return Linking(linked, trace)

    def render(self, clip: Clip, analysis: Analysis, plan: Arrays) -> Iterator[Array]:
        return (self.restored(plan["pieces"][labels], clip.shape) for labels in analysis.detail["labels"])


def _run(chain: Chain, sweeps: int) -> tuple[Array, dict[str, list[float]]]:
    """Sample. Returns how often in the later half each superpixel had its final class, and the chain's course."""
    kept, samples = {sweeps - n for n in spread(sweeps // 2 + 1, KEPT_SAMPLES)}, []
    trace: dict[str, list[float]] = {"Log-probability": [], "Classes": []}
    for sweep in range(sweeps + 1):
        if sweep:
            chain.sweep(power=FIRST_POWER ** max(0, 1 - sweep / (ANNEALED * sweeps)))
        trace["Log-probability"].append(round(chain.log_probability(), 1))
        trace["Classes"].append(len(np.unique(chain.dishes)))
        if sweep in kept:
            samples.append(chain.dishes.astype(np.int32))
    return np.mean([_renamed(sample, chain.dishes) == chain.dishes for sample in samples], axis=0), trace


def _renamed(sample: Array, final: Array) -> Array:
    """`sample` under the numbers that its classes have in `final`, or -1, since splits and merges renumber them."""
    (_, own), (numbers, theirs) = (np.unique(each, return_inverse=True) for each in (sample, final))
    shared = histograms(own, theirs, int(own.max()) + 1, len(numbers))
    rows, columns = linear_sum_assignment(shared, maximize=True)
    names = np.full(len(shared), -1)
    names[rows] = numbers[columns]
    return np.asarray(names[own])
