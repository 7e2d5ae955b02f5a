"""`ddcrp` as the pipeline's three steps."""

from collections.abc import Iterator, Sequence

import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Analysis, Clip, Footage, Known, Linked, Linking
from coseg.methods.ddcrp.gibbs import Chain
from coseg.methods.ddcrp.prior import link_prior
from coseg.methods.ddcrp.video import SUPERPIXELS, video_graph
from coseg.methods.papers import NETWORK_PATCHES, PaperMethod, reduced
from coseg.models.networks import patch_grid
from coseg.options import Options
from coseg.vision.descriptors import colour_patches
from coseg.vision.regions import resample, resample_labels
from coseg.vision.superpixels import histograms, lab
from coseg.vision.vectors import spread, sum_by

PATCH_STEP = 3  # pixels between patches, at the working size
SAMPLES = 500  # patches of a frame, for the codebook
MOST_SAMPLES = 100_000
MOST_SUPERPIXELS = 400_000  # in a job, at three hops
KEPT_SAMPLES = 20


class Ddcrp(PaperMethod):
    version = 1
    vocabulary_frames = 8

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.superpixels = options.superpixels or SUPERPIXELS
        self.most_frames = int(MOST_SUPERPIXELS / self.superpixels / max(1, options.hops / 3) ** 3)

    def _patches(self, picture: Array) -> Array:
        """Section 3.5: (rows, columns, D) descriptors."""
        if self.deep:
            return self.networks.describe([picture], patch_grid(picture.shape, NETWORK_PATCHES))[0].patches
        return colour_patches(lab(picture), self._grid(picture)[::-1])

    def _grid(self, picture: Array) -> tuple[int, int]:
        height, width = reduced(picture, self.options.size).shape[:2]
        return max(1, height // PATCH_STEP), max(1, width // PATCH_STEP)

    def sample(self, clip: Clip) -> Array:
        random = np.random.default_rng(self.options.seed)
        frames = (self._patches(picture) for picture in clip.pictures)
        return np.concatenate([random.choice(each.reshape(-1, each.shape[-1]), SAMPLES) for each in frames])

    def fit(self, samples: Array) -> Array:
        """The codebook."""
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        samples = samples[spread(len(samples), MOST_SAMPLES)]
        distinct = np.unique(samples, axis=0)
        if len(distinct) <= self.options.words:
            return np.resize(distinct, (self.options.words, samples.shape[1]))
        with threadpool_limits(1):  # threads would add in an order that varies
            return np.asarray(KMeans(self.options.words, random_state=self.options.seed).fit(samples).cluster_centers_)

    def _words(self, picture: Array) -> Array:
        """Each patch's nearest word. Deep patches are coarse, so they are interpolated to the same density."""
        closeness = self._patches(picture) @ self.vocabulary.T - np.square(self.vocabulary).sum(1) / 2
        if self.deep:
            closeness = np.dstack([resample(each, self._grid(picture)) for each in closeness.transpose(2, 0, 1)])
        return np.asarray(closeness.argmax(-1))

    def analyse(self, clip: Clip) -> Analysis:
        graph = video_graph([reduced(picture, self.options.size) for picture in clip.pictures], self.superpixels)
        words = np.array([self._words(picture) for picture in clip.pictures])
        centres = np.array([resample_labels(labels, words.shape[1:]) for labels in graph.labels])
        counts = histograms(centres, words, len(graph.motion), self.options.words).astype(np.int32)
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
            chain.sweep()
        trace["Log-probability"].append(round(chain.log_probability(), 1))
        trace["Classes"].append(len(np.unique(chain.dishes)))
        if sweep in kept:
            samples.append(chain.dishes.astype(np.int32))
    return np.mean(np.array(samples) == chain.dishes, axis=0), trace
