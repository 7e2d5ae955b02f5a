import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from reviewing import go_by_colour, watched_tab
from scenes import PAINTED, paint_videos, with_painter, without_workers

import coseg
from coseg.demo import write_demo_clips
from coseg.models.store import models_folder
from coseg.pipeline.preflight import prepare_models


@pytest.fixture(autouse=True)
def no_shared_cache(monkeypatch):
    monkeypatch.delenv("COSEG_CACHE", raising=False)


@pytest.fixture(scope="session")
def models():
    prepare_models(models_folder(), "cpu", lambda *progress: None)


@pytest.fixture(scope="session")
def demo(models, tmp_path_factory):
    """The real method's result on the demo's clips. Not to be changed."""
    folder = tmp_path_factory.mktemp("demo")
    return coseg.segment(write_demo_clips(folder), folder / "result")


@pytest.fixture
def demo_copy(demo, tmp_path):
    return coseg.load(shutil.copytree(demo.path, tmp_path / "demo"))


@pytest.fixture
def painter():
    """Puts a method that reads classes off flat colours in `hybrid`'s place, so that every mask is known exactly."""
    with with_painter():
        yield


@pytest.fixture
def quick(painter):
    with without_workers():
        yield


@pytest.fixture
def stand_ins(quick, monkeypatch):
    return go_by_colour(monkeypatch)


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=15_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with watched_tab(browser) as tab:
        yield tab


@pytest.fixture(scope="session")
def painted_original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("painted")
    with with_painter():
        return coseg.segment(paint_videos(folder / "videos", PAINTED), folder / "result")


@pytest.fixture
def painted(painted_original, tmp_path):
    return coseg.load(shutil.copytree(painted_original.path, tmp_path / "result"))


@pytest.fixture(scope="session")
def suggesting_original(painted_original, tmp_path_factory):
    """The painted videos, with green in `a` as a still suggestion and blue in `b` as unexplained movement."""
    with with_painter(), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PAINTER_SUGGESTS", "1")
        return coseg.segment([video.source for video in painted_original.videos], tmp_path_factory.mktemp("suggesting"))


@pytest.fixture
def suggesting(suggesting_original, tmp_path):
    return coseg.load(shutil.copytree(suggesting_original.path, tmp_path / "result"))
