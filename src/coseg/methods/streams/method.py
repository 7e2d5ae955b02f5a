"""`streams` as the pipeline's three steps."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Analysis, Clip, Footage, Known, Linked, Linking
from coseg.methods.papers import NETWORK_PATCHES, PaperMethod, reduced
from coseg.methods.streams import crf
from coseg.methods.streams.candidates import Candidate, candidates_of
from coseg.methods.streams.distances import REGIONS, embedding_distances, mean_distances
from coseg.methods.streams.frame import CELLS, Frame, frames_of
from coseg.methods.streams.growing import Stream, expand, grow_streams
from coseg.methods.streams.joining import coarse_masks
from coseg.methods.streams.objects import SAME_CLASS, count_objects, group_objects
from coseg.methods.streams.proposals import (
    Ranked,
    attention_of,
    figure_of,
    flow_distance,
    grouped_regions,
    sam_regions,
    seeded_regions,
)
from coseg.methods.streams.refinement import LOCATIONS, refine
from coseg.methods.streams.saliency import cell_sums, salient_areas
from coseg.models.networks import FEATURES, Description, patch_grid
from coseg.vision.descriptors import COLOUR_BINS, SHAPE_BINS, normalised, shape_histogram
from coseg.vision.flow import dis_flow, grey
from coseg.vision.regions import resample
from coseg.vision.vectors import unit

SUPERPIXELS = 1500
PROPOSALS = 100  # of a frame; expansion may add half as many again


def _flows(pictures: Sequence[Array]) -> list[Array]:
    """To the next picture; for the last, the opposite of that to the one before."""
    greys = [grey(picture) for picture in pictures]
    return [*(dis_flow(*pair, finest=0) for pair in pairwise(greys)), -dis_flow(greys[-1], greys[-2:][0], finest=0)]


class Streams(PaperMethod):
    version = 2
    most_frames = 5000
    most_videos = 50

    @property
    def width(self) -> int:
        return FEATURES if self.deep else COLOUR_BINS + SHAPE_BINS

    def analyse(self, clip: Clip) -> Analysis:
        options, pictures = self.options, [reduced(picture, self.options.size) for picture in clip.pictures]
        flows = _flows(pictures)
        frames = frames_of(pictures, flows, options.superpixels or SUPERPIXELS)
        deep = self.networks.describe(clip.pictures, patch_grid(clip.shape, NETWORK_PATCHES)) if self.deep else []
        ranked = self._propose(clip, frames, deep)
        if options.expand:
            expand(ranked, options.overlap, 3 * max(PROPOSALS, options.first_streams) // 2)
        streams = grow_streams(ranked, options.overlap, options.first_streams, options.later_streams)
        # A stream of one frame is of no use unless it may go on in another chunk.
        streams = [stream for stream in streams if len(stream) > 1 or stream.keys() & {0, len(frames) - 1}]
        return self._pack(pictures, ranked, deep, streams)

    def _propose(self, clip: Clip, frames: Sequence[Frame], deep: Sequence[Description]) -> list[Ranked]:
        if deep:
            figures = [attention_of(*pair) for pair in zip(frames, deep, strict=True)]
            regions = [sam_regions(self.networks, *each) for each in zip(clip.pictures, frames, figures, strict=True)]
        else:
            figures = [figure_of(frame) for frame in frames]
            pairs = zip(frames, figures, strict=True)
            regions = [
                np.concatenate([seeded_regions(frame, figure), grouped_regions(frame)]) for frame, figure in pairs
            ]
        distances = np.concatenate([flow_distance(*pair) for pair in zip(frames, regions, strict=True)])
        usual, most = max(1e-6, distances.sum() / max(1, len(distances))), max(PROPOSALS, self.options.first_streams)
        ranked = [
            Ranked(frame, own, usual, each[:0], np.zeros(0))
            for frame, own, each in zip(frames, figures, regions, strict=True)
        ]
        for each, own in zip(ranked, regions, strict=True):
            each.add(own, most)
        return ranked

    def _pack(
        self, pictures: Sequence[Array], ranked: Sequence[Ranked], deep: Sequence[Description], streams: list[Stream]
    ) -> Analysis:
        greys = [grey(picture) for picture in pictures]
        own = [salient_areas(each.frame, self.options.seed) for each in ranked]
        salient, areas = np.zeros((len(streams), CELLS), np.float32), np.zeros(len(streams))
        values = np.full((len(streams), len(ranked), 5), np.nan, np.float32)
        chosen, colours = np.full(values.shape[:2], -1, np.int16), np.zeros((len(streams), COLOUR_BINS), np.float32)
        boxes = [each.frame.boxes(each.regions).reshape(-1, 4) for each in ranked]
        for number, stream in enumerate(streams):
            for index, place in stream.items():
                frame, region = ranked[index].frame, ranked[index].regions[place]
                salient[number] += np.bincount(frame.codes[region], own[index][region], CELLS)
                areas[number] += region @ frame.areas
                values[number, index] = ranked[index].scores[place], *boxes[index][place]
                colours[number] += normalised(region @ frame.colour_counts) / len(stream)
                chosen[number, index] = place

        def mask(stream: Stream, index: int) -> Array:
            return np.asarray(ranked[index].regions[stream[index]][ranked[index].frame.labels])

        def features(stream: Stream, index: int) -> Array:
            if deep:
                return unit(
                    np.tensordot(resample(mask(stream, index), deep[index].attention.shape), deep[index].patches, 2)
                )
            colour = normalised(ranked[index].regions[stream[index]] @ ranked[index].frame.colour_counts)
            return np.concatenate([colour, shape_histogram(greys[index], mask(stream, index))])

        views = [np.linspace(min(stream), max(stream), REGIONS).round().astype(int).tolist() for stream in streams]
        described = [[features(stream, index) for index in own] for stream, own in zip(streams, views, strict=True)]
        ends = {"openings": 0, "endings": len(ranked) - 1}
        summary = {
            name: coarse_masks([mask(s, index) if index in s else None for s in streams])
            for name, index in ends.items()
        }
        summary |= {"scores": values[..., 0], "boxes": values[..., 1:], "colours": colours}
        cells = np.array([cell_sums(each.frame, weights) for each, weights in zip(ranked, own, strict=True)])
        summary |= {"cells": cells, "salient": salient, "areas": areas}
        summary["features"] = np.array(described, np.float16).reshape(-1, REGIONS, self.width)
        detail = {"labels": np.array([each.frame.labels for each in ranked], np.uint16), "chosen": chosen}
        return Analysis(summary, detail | {f"regions{index}": each.regions for index, each in enumerate(ranked)})

    def link(self, videos: Sequence[Footage], known: Known) -> Linking:
        options = self.options
        found = [candidates_of(footage, options.overlap, options.groups, options.seed) for footage in videos]
        streams = [each for own in found for each in own]
        owners = np.repeat(np.arange(len(videos)), [len(own) for own in found])
        chosen, groups = self._choose(streams, owners, known) if streams else ([], np.zeros(0, int))
        return Linking(
            [
                self._linked(
                    footage, [streams[n] for n in chosen if owners[n] == video], groups[owners[chosen] == video]
                )
                for video, footage in enumerate(videos)
            ]
        )

    def _choose(self, streams: Sequence[Candidate], owners: Array, known: Known) -> tuple[list[int], Array]:
        """The streams that are objects, and their groups."""
        options = self.options
        weights = None if self.deep else np.repeat([options.colour_weight, 1], [COLOUR_BINS, SHAPE_BINS])
        classes = [total / count for total, count in zip(known.sums, known.counts, strict=True)]
        embeddings = np.array([*classes, *(stream.embedding for stream in streams)], np.float32)
        unlike = embedding_distances(embeddings, weights) / SAME_CLASS[options.features]
        if options.objects:
            counts = np.minimum(np.bincount(owners), options.objects).tolist()
        else:
            counts = count_objects(streams, owners, unlike[len(known) :, len(known) :])

        distances = mean_distances([stream.features for stream in streams], weights)
        distances /= max(distances.mean(), 1e-9)
        likelihoods = np.array([stream.likelihood for stream in streams])
        inter = crf.usual_inter_weight(counts) if options.inter_weight is None else options.inter_weight
        chosen = crf.select(likelihoods, owners, counts, distances, options.intra_weight, inter)

        # The known classes come first, as if of one video, so that no two of them merge.
        rows = [*range(len(known)), *(len(known) + place for place in chosen)]
        groups = group_objects(unlike[np.ix_(rows, rows)], np.append([-1] * len(known), owners[chosen]))
        return chosen, groups[len(known) :]

    def _linked(self, footage: Footage, streams: Sequence[Candidate], groups: Array) -> Linked:
        plans = [
            {name: np.zeros(len(summary["scores"]), np.int32) for name in ("pieces", "ranks")} for summary in footage
        ]
        for piece, stream in enumerate(streams, 1):
            for rank, (chunk, number) in enumerate(stream.members):
                plans[chunk]["pieces"][number], plans[chunk]["ranks"][number] = piece, rank
        embeddings = np.array([stream.embedding for stream in streams]).reshape(-1, self.width)
        return Linked(groups, np.array([stream.likelihood for stream in streams]), embeddings, plans)

    def render(self, clip: Clip, analysis: Analysis, plan: Arrays) -> Iterator[Array]:
        pictures, detail = [reduced(picture, self.options.size) for picture in clip.pictures], analysis.detail
        flows = _flows(pictures) if self.options.refine else []
        objects: dict[int, Array] = {}
        for number in sorted(np.flatnonzero(plan["pieces"]), key=lambda number: -plan["ranks"][number]):
            masks = objects.setdefault(plan["pieces"][number], np.zeros(detail["labels"].shape, bool))
            for index in np.flatnonzero(detail["chosen"][number] >= 0):
                masks[index] = detail[f"regions{index}"][detail["chosen"][number, index]][detail["labels"][index]]
        labels, location = np.zeros(detail["labels"].shape, np.int32), LOCATIONS[self.options.features]
        for piece, masks in sorted(objects.items(), key=lambda pair: -pair[1].sum()):  # the smaller lies on top
            labels[refine(np.array(pictures), flows, masks, location) if flows else masks] = piece
        return (self.restored(image, clip.shape) for image in labels)
