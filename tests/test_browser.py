"""The report and the review page, in Chromium."""

import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from scenes import GREEN, RED, command_line, environment, pngs, track_of

import coseg

HOSTILE = "</script><img src=x onerror=alert(1)>犬"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """A page that fails its test if a script fails, or if it asks for anything that is not on this machine."""
    page, faults = browser.new_page(viewport={"width": 1500, "height": 900}), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on(
        "request", lambda sent: re.match("file:|data:|blob:|http://127.0.0.1:", sent.url) or faults.append(sent.url)
    )
    yield page
    page.close()
    assert not faults


@contextmanager
def reviewing(result):
    arguments = command_line("review", result.path, "--no-browser")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env=environment()) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


def answer(page, text):
    page.fill("#answer", text)
    page.keyboard.press("Enter")


def card(page, track):
    return page.locator(f".card[data-track='{track}']")


def test_the_report_plays_from_disk(painted, page):
    painted.rename(1, HOSTILE)
    page.goto((painted.path / "report.html").as_uri())
    expect(page.locator("#classes h3").first).to_have_text(HOSTILE)
    expect(page.locator(".card")).to_have_count(5)
    expect(page.locator(".lane")).to_have_count(5)
    page.wait_for_function("document.querySelector('.card img').naturalWidth && document.querySelector('video').src")
    page.evaluate("document.querySelector('video').play()")
    page.wait_for_function("document.querySelector('video').currentTime > 0.3")
    assert page.evaluate(
        "document.querySelector('.screen canvas').getContext('2d').getImageData(0, 0, 960, 720).data.some(Boolean)"
    )


def test_every_edit_from_the_page(painted, page):
    red, green, other = (track_of(painted, *each) for each in (("a", RED), ("a", GREEN), ("c", RED)))
    with reviewing(painted) as address:
        page.goto(address)
        totals, panel = page.locator("#totals"), page.locator("section", has=card(page, red.id))
        page.check("#hide-empty")
        expect(page.locator("#videos button:visible")).to_have_count(3)
        panel.get_by_text("Rename").click()
        answer(page, HOSTILE)
        expect(panel.locator("h3")).to_have_text(HOSTILE)
        page.locator("section", has=card(page, green.id)).get_by_text("Merge").click()
        answer(page, HOSTILE)
        expect(totals).to_contain_text("2 classes")
        card(page, green.id).click()
        page.select_option("#order", "like")
        expect(page.locator(".card").nth(2)).to_have_attribute("data-track", re.compile(f"^({red.id}|{other.id})$"))
        card(page, red.id).click()
        card(page, green.id).click(modifiers=["Control"])
        page.click("#split-by")
        expect(totals).to_contain_text("3 classes")
        card(page, red.id).click()
        page.locator("#scrub").fill("5")
        page.keyboard.press("ArrowRight")
        expect(page.locator("#position")).to_contain_text("frame 6")
        page.keyboard.press("c")
        expect(totals).to_contain_text("6 tracks")
        card(page, 6).click(modifiers=["Control"])
        page.keyboard.press("j")
        expect(totals).to_contain_text("5 tracks")
        page.keyboard.press("x")
        page.keyboard.press("ArrowRight")
        expect(page.locator("#position")).to_contain_text("frame 7")
        page.keyboard.press("x")
        expect(page.locator("#undo")).to_have_attribute("title", re.compile("delete frames"))
        page.keyboard.press("r")
        expect(totals).to_contain_text("1 reviewed")
        card(page, other.id).click()
        page.keyboard.press("m")
        answer(page, "goose")
        expect(totals).to_contain_text("4 classes")
        page.keyboard.press("Delete")
        expect(totals).to_contain_text("4 tracks")
        page.keyboard.press("z")
        expect(totals).to_contain_text("5 tracks")
        page.click("#show-export")
        page.locator("#export").get_by_role("button", name="Export").click()
        expect(page.locator("#toast")).to_contain_text("Wrote")
    rows = {row["track"]: row for row in coseg.load(painted.path).table()}
    assert (rows[red.id]["class"], rows[red.id]["frames"], rows[red.id]["reviewed"]) == (HOSTILE, 10, True)
    assert pngs(painted.path)["c/00005.png"].max() == rows[other.id]["class_id"] == 5
    assert (painted.path / "exports" / "yolo-1" / "data.yaml").is_file()


def test_a_box_on_the_page_adds_an_object(demo_copy, page):
    (cup,) = demo_copy.boxes["yard"][0]
    demo_copy.drop_tracks(cup.track)
    with reviewing(demo_copy) as address:
        page.goto(address)
        page.locator("#videos").get_by_text("yard").click()
        expect(page.locator("#video-name")).to_have_text("yard")
        page.keyboard.press("a")
        screen = page.locator("#screen").bounding_box()
        for x, y, then in ((cup.left, cup.top, page.mouse.down), (cup.right, cup.bottom, page.mouse.up)):
            page.mouse.move(screen["x"] + x * screen["width"] / 480, screen["y"] + y * screen["height"] / 320)
            then()
        page.fill("#new-name", "cup")
        page.uncheck("#everywhere")
        page.click("#add")
        expect(page.locator("#toast")).to_have_text("Added 1 track.", timeout=60_000)
    (box,) = coseg.load(demo_copy.path).boxes["yard"][40]
    assert box.class_id == cup.class_id and box.area == pytest.approx(cup.area, rel=0.15)


def test_the_server_answers_its_own_page_alone(painted, tmp_path):
    thumbnail = next(painted.path.glob("data/*/*.jpg"))
    (tmp_path / "secret").write_text("secret")
    (thumbnail.parent / "9-9.jpg").symlink_to(tmp_path / "secret")
    with reviewing(painted) as address, httpx.Client(base_url=address, trust_env=False) as client:
        assert (
            client.get("state").status_code
            == client.get(f"data/{thumbnail.parent.name}/{thumbnail.name}").status_code
            == 200
        )
        assert client.get(address[:-2] + "/state").status_code == 403
        assert client.get("state", headers={"Host": "elsewhere.invalid"}).status_code == 403
        edit = {"name": "drop", "arguments": [1]}
        assert client.post("edit", json=edit, headers={"Origin": "http://elsewhere.invalid"}).status_code == 403
        assert client.post("edit", json={"name": "export", "arguments": ["csv", "x"]}).status_code == 422
        assert "no class" in client.post("edit", json={"name": "drop", "arguments": [9]}).json()["detail"]
        for path in ("result.json", "web/..%2fserver.py", f"data/{thumbnail.parent.name}/9-9.jpg", "frame/0/99"):
            assert client.get(path).status_code in (404, 422)
    assert coseg.load(painted.path).n_classes == 3
