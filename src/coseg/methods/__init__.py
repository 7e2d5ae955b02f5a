"""The three methods, behind one interface."""

from importlib import import_module

from coseg.methods.base import Method
from coseg.options import Options


def make_method(options: Options) -> Method:
    """Imports the chosen method alone, since the others' libraries are slow to load."""
    method: Method = getattr(import_module(f"coseg.methods.{options.method}.method"), options.method.title())(options)
    return method
