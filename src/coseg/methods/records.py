"""Dataclasses as the plain arrays that are cached and sent to workers, and back."""

from dataclasses import fields
from typing import TYPE_CHECKING

import numpy as np

from coseg.files import Arrays

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


def pack(*records: DataclassInstance | None) -> Arrays:
    """Records of different types, whose fields are arrays or numbers."""
    return {
        f"{type(record).__name__}.{field.name}": np.asarray(getattr(record, field.name))
        for record in records
        if record is not None
        for field in fields(record)
    }


def unpack[T: "DataclassInstance"](kind: type[T], arrays: Arrays) -> T | None:
    """The record of this `kind`, or None if there is none among `arrays`."""
    names = [f"{kind.__name__}.{field.name}" for field in fields(kind)]
    if names[0] not in arrays:
        return None
    return kind(*(arrays[name] if arrays[name].ndim else arrays[name].item() for name in names))


def read[T: "DataclassInstance"](kind: type[T], arrays: Arrays) -> T:
    """A record that is always there."""
    record = unpack(kind, arrays)
    if record is None:
        raise KeyError(kind.__name__)
    return record
