"""Label images as runs along their rows: small to store, and quick to relabel and measure."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coseg.files import Array


class Extent(NamedTuple):
    """One label's box (right and bottom exclusive), area and centroid, in pixels."""

    label: int
    left: int
    top: int
    right: int
    bottom: int
    area: int
    x: float
    y: float


EXTENT = np.dtype(list(Extent.__annotations__.items()))


@dataclass(frozen=True)
class Runs:
    values: Array
    lengths: Array  # no run goes past the end of a row
    shape: tuple[int, int]

    @classmethod
    def of(cls, image: Array) -> Runs:
        flat = image.ravel()
        opens = np.empty(flat.size, bool)
        np.not_equal(flat[1:], flat[:-1], out=opens[1:])
        opens[:: image.shape[1]] = True
        starts = np.flatnonzero(opens)
        return cls(flat[starts], np.diff(starts, append=flat.size), (image.shape[0], image.shape[1]))

    @classmethod
    def empty(cls, shape: tuple[int, int]) -> Runs:
        return cls(np.zeros(shape[0], np.int32), np.full(shape[0], shape[1]), shape)

    def image(self) -> Array:
        return np.repeat(self.values, self.lengths).reshape(self.shape)

    def through(self, table: Array) -> Runs:
        return Runs(table[self.values], self.lengths, self.shape)

    def extents(self) -> list[Extent]:
        """Of every label but 0."""
        return [Extent(*row) for row in self.extent_table().tolist()]

    def extent_table(self) -> Array:
        """The same as a row of EXTENT each."""
        lengths = self.lengths.astype(np.int64)
        order = np.flatnonzero(self.values)
        order = order[np.argsort(self.values[order], kind="stable")]
        if not len(order):
            return np.zeros(0, EXTENT)
        rows, columns = np.divmod((np.cumsum(lengths) - lengths)[order], self.shape[1])
        lengths = lengths[order]
        labels, firsts = np.unique(self.values[order], return_index=True)
        areas = np.add.reduceat(lengths, firsts)
        measures = (
            labels,
            np.minimum.reduceat(columns, firsts),
            rows[firsts],
            np.maximum.reduceat(columns + lengths, firsts),
            np.maximum.reduceat(rows, firsts) + 1,
            areas,
            np.add.reduceat(lengths * (columns + lengths / 2), firsts) / areas,
            np.add.reduceat(lengths * (rows + 0.5), firsts) / areas,
        )
        return np.asarray(np.rec.fromarrays(list(measures), dtype=EXTENT))
