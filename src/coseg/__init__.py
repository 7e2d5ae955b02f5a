"""Video co-segmentation: unlabelled videos in; shared classes, masks and tracks out."""

from importlib import import_module
from typing import TYPE_CHECKING

from coseg.errors import CosegError, InputError, UsageError

if TYPE_CHECKING:
    from coseg.api import Result, apply, load, segment

__all__ = ["CosegError", "InputError", "Result", "UsageError", "apply", "load", "segment"]


def __getattr__(name: str) -> object:
    # The libraries behind these take longer to import than `coseg --help` may.
    if name in __all__:
        return getattr(import_module("coseg.api"), name)
    raise AttributeError(f"module 'coseg' has no attribute {name!r}")
