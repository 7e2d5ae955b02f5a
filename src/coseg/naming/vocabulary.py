"""The everyday names, and how they hold one another."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from coseg.files import Array
from coseg.options import split_names

EVERYDAY = Path(__file__).with_name("everyday.toml")

Table = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Vocabulary:
    """The tables of everyday.toml, which describes each."""

    general: Table
    families: Table
    groups: Table
    others: Table
    labels: Table

    @classmethod
    def read(cls) -> Vocabulary:
        tables = tomllib.loads(EVERYDAY.read_text(encoding="utf-8"))
        return cls(**{title: {k: split_names(v) for k, v in table.items()} for title, table in tables.items()})

    @cached_property
    def _children(self) -> Table:
        return {**self.general, **self.families, **self.groups}

    @cached_property
    def names(self) -> list[str]:
        lists = (self._children, *self._children.values(), *self.others.values())
        return list(dict.fromkeys(name for each in lists for name in each))

    def under(self, *names: str) -> Array:
        """(names,) bool: these names and all that they hold."""
        marked = np.isin(self.names, names)
        children = [child for name in names for child in self._children.get(name, ())]
        return marked | self.under(*children) if children else marked

    def of_label(self, label: str) -> Array:
        """(names,) bool: what one of the detector's labels speaks for."""
        return self.under(*self.labels.get(label, [label]))
