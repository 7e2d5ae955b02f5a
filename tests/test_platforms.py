"""Windows' rules for files, which are applied here on any system, and what an installation holds."""

import re
import sys
import threading
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from scenes import command

from coseg import CosegError, files
from coseg.files import load_arrays, long_path, safe_name, save_arrays, write_text


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(files, "WINDOWS", True)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('12:30 "a" <b>|?*', "12_30 _a_ _b____"),
        ("CON", "_CON"),
        ("nul.tar", "_nul.tar"),
        ("com1 .x", "_com1 .x"),
        ("console", "console"),
        ("clip.", "clip_"),
        ("clip ", "clip_"),
        ("..", "._"),
        ("", "_"),
        ("x" * 300, "x" * 120),
    ],
)
def test_names_on_windows(windows, text, name):
    assert safe_name(text) == name


def test_names_stay_as_they_are_elsewhere(monkeypatch):
    monkeypatch.setattr(files, "WINDOWS", False)
    assert [safe_name(text) for text in ("12:30 <b>", "CON", "clip.")] == ["12:30 <b>", "CON", "clip."]


@pytest.mark.parametrize(
    ("start", "long"),
    [(r"C:\data", r"\\?\C:\data"), (r"\\lab\share", r"\\?\UNC\lab\share"), (r"\\?\D:\a", r"\\?\D:\a")],
)
def test_long_paths_on_windows(windows, start, long):
    deep = "\\folder" * 30
    assert str(long_path(Path(start + deep))) == long + deep
    assert long_path(Path(start)) == Path(start)


def test_a_deep_file_is_written_and_read(tmp_path):
    path = tmp_path.joinpath(*["folder" * 10] * 5, "a.npz")
    save_arrays(path, {"a": np.arange(3)})
    assert load_arrays(path)["a"].tolist() == [0, 1, 2]


@pytest.fixture
def reader(tmp_path, windows, monkeypatch):
    """An open file, which cannot be replaced until it is closed."""
    (path := tmp_path / "a.csv").write_text("old")
    replace = Path.replace

    def as_on_windows(source, target):
        if not file.closed:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    if sys.platform != "win32":
        monkeypatch.setattr(Path, "replace", as_on_windows)
        monkeypatch.setattr(files, "long_path", lambda path: path)
    with path.open() as file:
        yield file


def test_a_reader_is_waited_for(reader):
    threading.Timer(0.2, reader.close).start()
    write_text(Path(reader.name), "new")
    assert Path(reader.name).read_text() == "new"


def test_a_file_that_stays_open_is_named_and_kept(reader, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PATIENCE", 0.1)
    with pytest.raises(CosegError, match=r"a\.csv is read-only or open in another program"):
        write_text(Path(reader.name), "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_version_gives_what_a_bug_report_needs(tmp_path):
    said = command("--version", COSEG_MODELS=str(tmp_path))
    assert said.startswith(f"coseg {metadata.version('coseg')}\nPython {sys.version.split()[0]} on ")
    assert f"numpy {np.__version__}" in said and "onnxruntime" in said and f"missing in {tmp_path}" in said


def test_the_package_imports_no_training_framework():
    sources = {path.name: path.read_text(encoding="utf-8") for path in Path(files.__file__).parent.rglob("*.py")}
    assert "networks.py" in sources
    assert not [name for name, text in sources.items() if re.search(r"(import|from) (torch|transformers)\b", text)]
