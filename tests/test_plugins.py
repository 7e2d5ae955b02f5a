"""The method of docs/adding-a-method.md, installed as a package of its own."""

import os
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from scenes import PAINTED, command, lossless, paint, without_workers

import coseg
from coseg import CosegError, UsageError

TESTS = Path(__file__).parent


@pytest.fixture
def site(tmp_path, monkeypatch):
    page = (TESTS.parent / "docs" / "adding-a-method.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    assert len(blocks["python"].splitlines()) <= 20
    ((group, entries),) = tomllib.loads(blocks["toml"])["project"]["entry-points"].items()
    entries |= {"broken": "no_such_module:Method", "other": "math:pi"}
    (info := tmp_path / "site" / "bright-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: bright\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("\n".join([f"[{group}]", *map(" = ".join, entries.items())]))
    (info.parent / "bright.py").write_text(blocks["python"])
    monkeypatch.syspath_prepend(info.parent)
    return info.parent


def test_the_command_takes_the_methods_own_flags(site, tmp_path):
    pictures, path = paint(PAINTED["a"]), os.pathsep.join(map(str, (TESTS, site)))
    clip = lossless(tmp_path / "a.mkv", pictures)
    command("run", clip, "-o", tmp_path / "out", "--method=bright", "--level", 180, PYTHONPATH=path)
    result = coseg.load(tmp_path / "out")
    assert result.options["level"] == 180 and np.array_equal(list(result.masks["a"]), pictures.max(-1) >= 180)
    assert "The darkest value" in command("run", "--method", "bright", "--help", PYTHONPATH=path)


def test_its_options_are_checked_outdate_the_masks_and_are_inherited(site, tmp_path):
    pictures = paint(PAINTED["a"])
    with pytest.raises(UsageError, match=r"level.300"):
        coseg.segment(pictures, method="bright", level=300)
    with pytest.raises(UsageError, match=r"level.*no such option"):
        coseg.segment(pictures, level=3)
    with without_workers():
        assert not np.all(coseg.segment({"a": pictures}, tmp_path / "out", method="bright").masks["a"][0])
        result = coseg.segment({"a": pictures}, tmp_path / "out", method="bright", level=50)
        assert np.all(result.masks["a"][0])
        assert np.all(coseg.apply(result, {"b": pictures}, tmp_path / "new").masks["b"][0])


@pytest.mark.parametrize(
    ("name", "message"),
    [("dark", "one of hybrid, ddcrp, streams, bright"), ("broken", "No module named"), ("other", "no subclass")],
)
def test_a_method_that_cannot_be_had_is_named(site, name, message):
    with pytest.raises(CosegError, match=f"{name}.*{message}"):
        coseg.segment(paint([]), method=name)
