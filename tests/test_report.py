"""The report, opened from disk in Chromium."""

from io import BytesIO

import numpy as np
from PIL import Image
from playwright.sync_api import expect
from reviewing import MARKUP
from scenes import BLUE, GREEN, RED, lossless, paint, track_of

import coseg

IS_DRAWN = "canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"


def player_of(page, name):
    player = page.locator("#videos .panel", has=page.locator("h3", has_text=f"{name} "))
    player.first.scroll_into_view_if_needed()
    return player.first


def seek(player, share):
    axis = player.locator(".axis")
    axis.click(position={"x": share * axis.bounding_box()["width"], "y": 5})


def test_it_plays_with_its_overlay_in_full_screen_too(painted, page):
    painted.rename(1, MARKUP)
    page.goto((painted.path / "report.html").as_uri())
    expect(page.locator("#classes h3").first).to_have_text(MARKUP)
    expect(page.locator(".card")).to_have_count(5)
    expect(page.locator(".lane canvas")).to_have_count(5)
    page.wait_for_function("document.querySelector('.card img').naturalWidth && document.querySelector('video').src")
    player = player_of(page, "a")
    player.get_by_text("Full screen").click()
    page.wait_for_function("document.fullscreenElement")
    player.get_by_text("Play").click()
    page.wait_for_function("document.querySelector('video').currentTime > 0.3")
    assert page.locator(":fullscreen .screen canvas").evaluate(IS_DRAWN)


def test_an_added_object_has_an_overlay(painted, stand_ins, page):
    painted.drop_tracks(track_of(painted, "c", RED).id)
    painted.add_object("c", 2, [(7, 21)], everywhere=False)
    page.goto((painted.path / "report.html").as_uri())
    player = player_of(page, "c")
    for share, time, is_drawn in ((0.55, "0:00.6", True), (0.04, "0:00.0", False)):
        seek(player, share)
        expect(player).to_contain_text(f"{time} of 0:01.1")
        assert player.locator(".screen canvas").evaluate(IS_DRAWN) == is_drawn


def test_a_long_video_has_an_excerpt_for_each_class_and_counts_and_paths(quick, page, tmp_path):
    frames = 800
    pictures = paint([(RED, 4, range(frames)), (GREEN, 26, range(130, 140)), (BLUE, 26, range(440, 450))], frames)
    result = coseg.segment(lossless(tmp_path / "long.mkv", pictures), tmp_path / "out", png=False)
    with result.editing("a still camera") as record:
        record.videos["long"] = record.videos["long"].model_copy(update={"still_camera": True})
    page.goto((result.path / "report.html").as_uri())
    (video,) = page.evaluate("JSON.parse(document.getElementById('content').textContent).videos")
    played = np.concatenate([np.arange(each["start"], each["stop"]) for each in video["excerpts"]])
    assert {135, 445} < set(played) and len(played) < frames
    assert len(video["excerpts"]) > len(result.video("long").layers[0].previews)
    card = page.locator(".card", has_text=f"#{track_of(result, 'long', BLUE).id}")
    card.click()
    expect(player_of(page, "long")).to_contain_text("0:44.")
    plot = np.array(Image.open(BytesIO(page.locator(".paths").screenshot())).convert("HSV"))
    (ring,), scale = result.boxes["long"][8], len(plot) / 48
    path = plot[round(ring.y * scale) - 12 : round(ring.y * scale) + 12, round(ring.x * scale)]
    assert path[:, 2].max() > 220 > np.median(plot[..., 2])  # a bright line over the dimmed scene
    result.merge(1, 2)
    page.reload()
    expect(page.locator(".lane.counting")).to_have_attribute("title", "class 1: up to 2 at once")
