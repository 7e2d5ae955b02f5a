"""For the tests of corrections: stand-ins for SAM that go by colour, and a review page to work in."""

import re
import threading
from contextlib import contextmanager

import numpy as np
from scenes import Painter, colour_mask

from coseg.methods.base import Analysis
from coseg.methods.hybrid.tracklets import Candidate
from coseg.review.server import make_server
from coseg.review.session import Session
from coseg.vision.masks import Mask

MARKUP = "</script><img src=x onerror=alert(1)>犬"


def colour_under(picture, mask):
    return max(range(3), key=lambda colour: mask.overlap(Mask.of(colour_mask(picture, colour))))


class ColourOutliner:
    """All of the colour under the first point, or of the commonest in the box."""

    def __init__(self, options, picture, shape):
        self.picture = picture

    def prepare(self):
        pass

    def outline(self, points, without, box, usual_area):
        place = Mask.filling(tuple(map(int, box or (*points[0], *np.add(points[0], 1)))))
        mask = Mask.of(colour_mask(self.picture, colour_under(self.picture, place)))
        return Candidate(mask) if mask.overlap(place) else None


def follow_colour(options, pictures, shape, interval, seed, is_taken):
    colour = colour_under(next(pictures), seed)
    for picture in pictures:
        mask = Mask.of(colour_mask(picture, colour))
        yield Candidate(mask, predicted_iou=0.9) if mask.area else None


class ColourSearch(Painter):
    def __init__(self, options, picture, shape, example):
        super().__init__(options)
        self.colour = colour_under(picture, example)
        self.embedding = np.eye(3)[self.colour]

    def class_among(self, known):
        cosines = known.sums @ self.embedding
        return int(known.class_ids[cosines.argmax()]) if cosines.any() else 0

    def analyse(self, clip):
        return Analysis({"colours": np.intersect1d(super().analyse(clip).summary["colours"], [self.colour])}, {})


def go_by_colour(monkeypatch):
    """Returns a list of the devices that the models are prepared for."""
    devices = []
    stand_ins = {
        "pointing.make_outliner": ColourOutliner,
        "spreading.follow": follow_colour,
        "adding.make_search": ColourSearch,
        "preflight.prepare_models": lambda models, device, progress: devices.append(device),
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(f"coseg.pipeline.{name}", stand_in)
    return devices


@contextmanager
def served(result):
    """The address of a review in this process, where stand-ins hold."""
    session = Session(result, None)
    server, listener, address = make_server(session, 0)
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        yield address
    finally:
        server.should_exit = server.force_exit = True
        thread.join()
        session.close()


@contextmanager
def watched_tab(browser):
    """A page that fails its test if a script fails, or if it asks for anything that is not on this machine."""
    page, faults = browser.new_page(viewport={"width": 1300, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on(
        "request", lambda sent: re.match("file:|data:|blob:|http://127.0.0.1:", sent.url) or faults.append(sent.url)
    )
    yield page
    page.close()
    assert not faults
