"""Imports point one way."""

import ast
from pathlib import Path

import coseg

SOURCE = Path(coseg.__file__).parent
# From the bottom up. A package may import those on earlier lines only.
LAYERS = [
    {"errors"},
    {"files", "resources"},
    {"media"},
    {"vision"},
    {"options"},
    {"models", "result", "keywords"},
    {"methods", "report", "evaluate", "demo"},
    {"naming", "export"},
    {"pipeline"},
    {"corrections"},
    {"api"},
    {"review"},
    {"cli"},
]
METHODS = {"hybrid", "ddcrp", "streams"}


def imports():
    """Each module's path, with that of each module that it imports, those within functions included."""
    for path in SOURCE.rglob("*.py"):
        own = path.relative_to(SOURCE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom | ast.Import):
                prefix = [node.module] if isinstance(node, ast.ImportFrom) else []
                names = [".".join([*prefix, alias.name]).split(".") for alias in node.names]
                yield from ((own, name[1:]) for name in names if name[0] == "coseg" and len(name) > 1)


def test_no_package_imports_one_above_it():
    level = {name: place for place, layer in enumerate(LAYERS) for name in layer}
    pairs = {(own[0], other[0]) for own, other in imports() if not own[0].startswith("__") and other[0] in level}
    assert len(pairs) > 50
    assert {(own, other) for own, other in pairs if own != other and level[other] >= level[own]} == set()


def test_no_method_imports_another():
    pairs = {(own[1], other[1]) for own, other in imports() if own[0] == other[0] == "methods" and len(other) > 1}
    assert {(own, other) for own, other in pairs if own != other and {own, other} <= METHODS} == set()


def test_what_works_from_a_result_knows_no_method():
    readers = {own[0] for own, other in imports() if other[0] == "methods"}
    assert not readers & {"export", "report", "evaluate", "result"}
