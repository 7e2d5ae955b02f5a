"""Methods that other packages add, through the entry point group `coseg.methods`."""

from importlib.metadata import entry_points
from typing import TYPE_CHECKING

from coseg.errors import CosegError, UsageError
from coseg.options import BUILT_IN, Options

if TYPE_CHECKING:
    from coseg.methods.base import Method

GROUP = "coseg.methods"


def load_method(name: str) -> type[Method]:
    from coseg.methods.base import Method

    found = entry_points(group=GROUP)
    if name not in found.names:
        names = ", ".join([*BUILT_IN, *sorted(found.names)])
        raise UsageError(f"--method {name}: there is no such method; use one of {names}, or install its package")
    try:
        method = found[name].load()
    except Exception as error:  # whatever another package's import raises
        reason = f"{type(error).__name__}: {error}"
        raise CosegError(f"--method {name}: {found[name].value} cannot be loaded ({reason}); reinstall it") from error
    if not (isinstance(method, type) and issubclass(method, Method)):
        raise CosegError(f"--method {name}: {found[name].value} is no subclass of Method; correct its entry point")
    return method


def options_of(method: str | None) -> type[Options]:
    """The options that a method takes: coseg's own, or the subclass that it declares as `Options`."""
    return Options if method is None or method in BUILT_IN else getattr(load_method(method), "Options", Options)
