"""The review page, in Chromium."""

import re
import threading

import numpy as np
import pytest
from playwright.sync_api import expect
from reviewing import MARKUP, follow_colour, served, watched_tab
from scenes import BLUE, GREEN, RED, command, pngs, track_of

import coseg
from coseg.naming.namer import Verdict
from coseg.result.folder import locked


@pytest.fixture
def address(painted, stand_ins):
    with served(coseg.load(painted.path)) as address:
        yield address


def open_classes(page, address):
    page.goto(address)
    expect(page.locator("#question")).to_be_visible()
    page.click("#show-classes")
    return page.locator("#totals")


def answer(page, text):
    page.fill("#answer", text)
    page.keyboard.press("Enter")


def card(page, track):
    return page.locator(f".card[data-track='{track}']")


def panel(page, track):
    return page.locator("section", has=card(page, track))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def go_to(page, frame):
    press(page, "Shift+ArrowLeft", "Shift+ArrowLeft", *["ArrowRight"] * frame)
    expect(page.locator("#position")).to_contain_text(f"frame {frame} ")


def point_at(page, x, y):
    """Move the mouse to a pixel of the frame."""
    script = "async () => (await import('./review/web/viewport.js')).placement()"
    place, screen = page.evaluate(script), page.locator("#screen").bounding_box()
    page.mouse.move(screen["x"] + place["left"] + x * place["scale"], screen["y"] + place["top"] + y * place["scale"])


def drag(page, start, end):
    point_at(page, *start)
    page.mouse.down()
    point_at(page, *end)
    page.mouse.up()


def history(result):
    return [edit.label for edit in coseg.load(result.path).record.history]


def test_every_edit_from_the_page(painted, page):
    red, green, other = (track_of(painted, *each).id for each in (("a", RED), ("a", GREEN), ("c", RED)))
    with served(painted) as address:
        totals = open_classes(page, address)
        panel(page, red).get_by_text("Rename").click()
        answer(page, MARKUP)
        expect(panel(page, red).locator("h3")).to_have_text(MARKUP)
        panel(page, green).get_by_text("Merge").click()
        page.select_option("#choice", label=MARKUP)
        page.click("#ask .main")
        expect(totals).to_contain_text("2 classes")
        card(page, green).click()
        page.select_option("#order", "like")
        expect(page.locator("#gallery section")).to_have_count(0)
        expect(page.locator(".card").nth(1)).to_have_attribute("data-track", str(track_of(painted, "b", GREEN).id))
        card(page, red).click()
        card(page, green).click(modifiers=["Control"])
        page.click("#split-by")
        expect(totals).to_contain_text("3 classes")
        go_to(page, 5)
        press(page, "s")
        expect(page.locator("#message")).to_contain_text(f"Track {green} of a: new masks in frames 5-11")
        press(page, "z")
        expect(page.locator("#message")).to_contain_text("Undid: swap")
        card(page, red).click()
        press(page, "ArrowRight", "c")
        expect(totals).to_contain_text("6 tracks")
        expect(page.locator("#message")).to_contain_text("Track 6 of a: added in frames 6-11")
        card(page, 6).click(modifiers=["Control"])
        press(page, "j")
        expect(totals).to_contain_text("5 tracks")
        press(page, "x")
        expect(page.locator("#range")).to_have_text("Delete 6 to here")
        press(page, "ArrowRight", "x")
        expect(page.locator("#message")).to_contain_text("masks taken out in frames 6-7")
        press(page, "r")
        expect(totals).to_contain_text("1 reviewed")
        card(page, other).click()
        press(page, "m")
        answer(page, "1")  # a name, though there is a class with that id
        expect(totals).to_contain_text("4 classes")
        card(page, other).click()
        press(page, "Delete")
        expect(totals).to_contain_text("3 classes · 4 tracks")
        for key, count in (("z", 5), ("Shift+Z", 4), ("z", 5)):
            press(page, key)
            expect(totals).to_contain_text(f"{count} tracks")
        page.click("#show-videos")
        page.check("#hide-empty")
        expect(page.locator("#video-list button")).to_have_count(3)
    rows = {row["track"]: row for row in coseg.load(painted.path).table()}
    assert (rows[red]["class"], rows[red]["frames"], rows[red]["reviewed"]) == (MARKUP, 10, True)
    assert pngs(painted.path)["c/00005.png"].max() == rows[other]["class_id"] == 5 and rows[other]["class"] == "1"


def test_one_key_settles_a_doubt_and_opens_the_next(suggesting, page):
    with served(suggesting) as address:
        page.goto(address)
        count, title = page.locator("#queue-count"), page.locator("#doubt-title")
        expect(count).to_contain_text("0 settled")
        page.locator("#doubts button", has_text="Suggestion").first.click()
        expect(page.locator("#video-name")).to_have_text("b")
        press(page, "y")
        expect(count).to_contain_text("1 settled")
        expect(title).not_to_contain_text("Suggestion · b")
        press(page, "z")
        expect(title).to_contain_text("Suggestion · b")
        left = int(re.search(r"(\d+) to go", count.inner_text())[1])
        for done in range(left):
            if "Nothing" not in count.inner_text():
                press(page, "y" if title.inner_text().startswith("Doubtful") else "n")
                expect(count).to_contain_text(re.compile(f"^{done + 1} settled|Nothing"))
        expect(count).to_have_text("Nothing is left to settle.")
    assert not suggesting.suggestions and len(suggesting.tracks) == 3


def test_down_goes_through_all_tracks_from_the_least_sure(painted, page):
    with painted.editing("many tracks") as record:
        for number in range(70):
            record.add_track(**dict(record.tracks[1 + number % 5]) | {"confidence": 0.1 + number / 1000})
    with served(painted) as address:
        open_classes(page, address)
        page.select_option("#order", "unsure")
        card(page, 6 + 57).click()
        press(page, *["ArrowDown"] * 3)
        expect(page.locator(".card.chosen")).to_have_attribute("data-track", str(6 + 60))
        press(page, "Delete")
        expect(page.locator(".card.chosen")).to_have_attribute("data-track", str(6 + 61))


def test_one_gesture_makes_one_edit(painted, address, page):
    red, green = track_of(painted, "a", RED).id, track_of(painted, "a", GREEN).id
    totals = open_classes(page, address)
    card(page, red).click()
    press(page, "x")
    expect(page.locator("#range")).to_contain_text("to here")
    card(page, green).click()
    expect(page.locator("#range")).to_have_text("Delete frames")
    press(page, "r")
    expect(totals).to_contain_text("1 reviewed")
    page.locator("#gallery").get_by_text("Drop").first.click()
    expect(totals).to_contain_text("2 classes")
    page.mouse.down(click_count=2)  # the second half of a double click, on the button that has moved up
    page.mouse.up(click_count=2)
    page.keyboard.down("z")
    expect(totals).to_contain_text("3 classes")
    for _ in range(3):
        page.keyboard.down("z")
    page.wait_for_timeout(200)
    assert history(painted) == ["mark tracks"]


def test_two_tabs_and_a_terminal_see_one_result(painted, address, page, browser):
    red = track_of(painted, "a", RED)
    with watched_tab(browser) as second:
        totals = [open_classes(each, address) for each in (page, second)]
        command("edit", painted.path, "--rename", f"{red.class_id}=ring")
        for each in (page, second):
            expect(panel(each, red.id).locator("h3")).to_have_text("ring", timeout=1000)
        held = []
        second.route("**/state?*", lambda route: held.append(route))  # so that it falls behind
        with second.expect_request("**/state?*"):
            pass
        card(page, red.id).click()
        press(page, "Delete")
        expect(totals[0]).to_contain_text("4 tracks")
        press(second, "z")
        expect(second.locator("#message")).to_contain_text("changed elsewhere")
        second.unroute_all()
        expect(totals[1]).to_contain_text("4 tracks")
    assert history(painted) == [f"rename class {red.class_id}", "drop tracks"]


def test_a_held_lock_refuses_an_edit_and_loses_nothing(painted, address, page):
    open_classes(page, address)
    page.locator("#gallery").get_by_text("Rename").first.click()
    with locked(painted.path):
        answer(page, "ring")
        expect(page.locator("#ask-error")).to_contain_text("Another coseg is writing")
    assert not history(painted)
    press(page, "Enter")
    expect(page.locator("#gallery h3").first).to_have_text("ring")


def test_a_mend_is_seen_before_it_is_kept(painted, address, page):
    red = track_of(painted, "a", RED).id
    before = np.array(painted.instances["a"])
    open_classes(page, address)
    card(page, red).click()
    press(page, "e", "b")
    for frame in (2, 9):
        go_to(page, frame)
        drag(page, (4 + 2 * frame, 21), (14 + 2 * frame, 21))
    expect(page.locator("#drawn")).to_have_text("2 frames drawn")
    for key in ("Escape", "Enter"):
        assert not history(painted)
        press(page, "Enter")
        expect(page.locator("#draft-text")).to_contain_text(f"Track {red} of a: new masks in frames")
        press(page, key)
        expect(page.locator("#draft")).to_be_hidden()
    changed = np.argwhere(np.array(coseg.load(painted.path).instances["a"]) != before)
    assert history(painted) == [f"mend track {red}"] and set(changed[:, 0]) == {2, 9} and min(changed[:, 1]) >= 20


def test_a_job_outlasts_a_reload_and_can_be_cancelled(painted, address, page, monkeypatch):
    going_on = threading.Event()
    monkeypatch.setattr("coseg.pipeline.spreading.follow", lambda *given: going_on.wait(30) and follow_colour(*given))
    painted.drop_tracks(track_of(painted, "a", RED).id)
    folders = set(painted.path.glob("data/*"))
    open_classes(page, address)
    card(page, track_of(painted, "a", GREEN).id).click()
    go_to(page, 0)
    press(page, "a")
    drag(page, (2, 4), (18, 20))
    expect(page.locator("#drawn")).to_have_text("1 frame drawn")
    press(page, "Enter")
    expect(page.locator("#job")).to_be_visible()
    page.reload()
    with page.expect_response("**/cancel?*"):
        page.click("#cancel")
    going_on.set()
    expect(page.locator("#message")).to_contain_text("Cancelled")
    assert history(painted) == ["drop tracks"] and set(painted.path.glob("data/*")) == folders


def test_a_refused_add_keeps_its_outline_and_the_next_has_no_name(painted, address, page):
    painted.drop_tracks(track_of(painted, "b", BLUE).id)
    totals = open_classes(page, address)
    card(page, track_of(painted, "b", GREEN).id).click()
    go_to(page, 1)
    press(page, "a", "+", "-")
    drag(page, (5, 27), (5, 27))
    expect(page.locator("#drawn")).to_have_text("1 frame drawn")
    page.fill("#new-name", "x" * 300)
    press(page, "Enter")
    expect(page.locator("#message")).to_contain_text("cannot be a class name")
    page.fill("#new-name", "hoop")
    press(page, "Enter")
    page.click("#keep")
    expect(page.locator("#message")).to_have_text("Track 6 of b: added in frames 0-2, 8-9")
    expect(totals).to_contain_text("3 classes")
    press(page, "a")
    expect(page.locator("#new-name")).to_have_value("")


def test_the_name_button_gives_names_and_offers_the_next_best(painted, address, page, monkeypatch):
    def propose(result, own, models, progress):
        return {1: Verdict(own[0], own[1:], True)}

    monkeypatch.setattr("coseg.api.propose_names", propose)
    open_classes(page, address)
    page.click("#name")
    answer(page, "ring, hoop")
    expect(page.locator("#message")).to_have_text("Class 1 is ring")
    page.locator(".offers").get_by_text("hoop").click()
    expect(page.locator("#gallery h3").first).to_have_text("hoop")
    assert history(painted) == ["name classes", "rename class 1"]


def test_the_export_dialog(painted, address, page):
    page.set_viewport_size({"width": 900, "height": 600})
    totals = open_classes(page, address)
    painted.rename(1, "ring")
    expect(page.locator("#gallery h3").first).to_have_text("ring")
    expect(page.locator("#show-export")).to_be_in_viewport(ratio=1)
    expect(totals).to_contain_text("3 classes")
    page.click("#show-export")
    for box in page.locator("#export-classes input").all():
        box.uncheck()
    expect(page.locator("#start-export")).to_be_disabled()
    page.get_by_label("ring").check()
    page.select_option("#format", "yolo")
    page.check("[name=boxes]")
    page.select_option("#format", "csv")
    expect(page.locator("[name=boxes]")).to_be_hidden()
    page.click("#start-export")
    expect(page.locator("#export-outcome")).to_contain_text(f"Wrote {painted.path / 'exports' / 'csv-1'}")
    rows = (painted.path / "exports" / "csv-1" / "objects.csv").read_text().splitlines()[1:]
    assert rows and all("ring" in row for row in rows)
