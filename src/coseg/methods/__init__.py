"""The methods, behind one interface."""

from importlib import import_module
from typing import TYPE_CHECKING

from coseg.methods.plugins import load_method
from coseg.options import BUILT_IN, Options

if TYPE_CHECKING:
    from coseg.methods.base import Method


def make_method(options: Options) -> Method:
    """Imports the chosen method alone, since the others' libraries are slow to load."""
    if options.method not in BUILT_IN:
        return load_method(options.method)(options)
    method: Method = getattr(import_module(f"coseg.methods.{options.method}.method"), options.method.title())(options)
    return method
