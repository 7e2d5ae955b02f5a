"""The docs' commands run, and their links lead somewhere."""

import inspect
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest
from labelformat.formats import YOLOv8InstanceSegmentationInput
from scenes import command

import coseg
from coseg.corrections import Corrections
from coseg.demo import ARENA_SECONDS, RATE, beetle_paths, write_arena_clip

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))


def test_the_tutorial(demo, tmp_path):
    shutil.copytree(demo.path / ".coseg", tmp_path / "cache")
    for line in blocks("tutorial.md", "sh").splitlines():
        command(*shlex.split(line)[1:], cwd=tmp_path, COSEG_CACHE=str(tmp_path / "cache" / "cache"))
    result = coseg.load(tmp_path / "trial" / "result")
    names = {video: {row["class"] for row in result.table() if row["video"] == video} for video in ("yard", "path")}
    assert names == {"yard": {"cup"}, "path": {"horse"}}
    for split, frames in (("train", 36), ("val", 12)):
        labels = list(YOLOv8InstanceSegmentationInput(tmp_path / "trial" / "yolo" / "data.yaml", split).get_labels())
        assert len(labels) == frames and all(label.objects for label in labels)


def test_the_tutorial_on_paths(models, tmp_path, monkeypatch):
    for line in blocks("tutorial-paths.md", "sh").splitlines():
        command(*shlex.split(line)[1:], cwd=tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    exec(blocks("tutorial-paths.md", "python"), {})
    assert Path("beetles/paths.png").exists()
    tracks = pandas.read_csv("beetles/tracks/tracks.csv")
    steps = np.diff(beetle_paths(np.arange(ARENA_SECONDS * RATE) / RATE), axis=1)
    assert set(tracks["class"]) == {"beetle"}
    assert sorted(tracks.distance) == pytest.approx(sorted(np.linalg.norm(steps, axis=2).sum(1) / 20), rel=0.05)


def test_the_signatures_in_the_python_page():
    rows = [line for line in (ROOT / "docs" / "python.md").read_text().splitlines() if line.startswith("| `")]
    calls = [call for row in rows for call in re.findall(r"`(\w+)\((.*?)\)`", row.split(" | ")[0])]
    assert {name for name, _ in calls} >= {name for name in vars(Corrections) if not name.startswith("_")}
    for name, shown in [*calls, *re.findall(r"(\w+)\((.*)\)", blocks("python.md", "text"))]:
        true = inspect.signature(getattr(coseg.Result, name, None) or getattr(coseg, name))
        plain = [each.replace(annotation=each.empty) for each in true.parameters.values() if each.name != "self"]
        assert re.sub("<function .*?>", "...", str(inspect.Signature(plain))) == f"({shown})", name


def test_links():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_a_demo_that_was_stopped_can_be_made_again(tmp_path):
    (tmp_path / "clips").mkdir()
    assert write_arena_clip(tmp_path)[0].exists()
