"""numba, for the loops that no library has."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def compiled[F: Callable[..., Any]](function: F) -> F:
    try:
        return cast(F, njit(cache=True)(function))
    except RuntimeError:  # there is no folder that may be written to
        return cast(F, njit(function))
