"""`report.html`, and the contact sheet that a notebook shows."""

import base64
from collections.abc import Callable, Iterable
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from coseg.files import write_text
from coseg.report.excerpts import excerpts
from coseg.report.overview import class_colour, class_view, thumbnail, track_view, video_view
from coseg.result.record import Track, Video
from coseg.result.snapshot import Snapshot
from coseg.result.trails import INDEX, X, Y, trail_of

if TYPE_CHECKING:
    from jinja2 import Environment

REPORT = "report.html"
WEB = Path(__file__).with_name("web")
SHEET_CLASSES, SHEET_TRACKS = 30, 12
PATH_POINTS, ALL_PATH_POINTS = 5_000, 200_000  # the most in one video's plot, and in the report
BREAK = 10  # frames of a gap from which a path is not drawn across it


@cache
def templates() -> Environment:
    from jinja2 import Environment, FileSystemLoader

    return Environment(loader=FileSystemLoader(WEB), autoescape=True, auto_reload=False)


@cache
def _modules() -> dict[str, str]:
    """An import map that holds the scripts, since a page that is opened from disk may load no module."""
    texts = {path.name: path.read_bytes().replace(b'from "./', b'from "') for path in sorted(WEB.glob("*.js"))}
    return {name: f"data:text/javascript;base64,{base64.b64encode(text).decode()}" for name, text in texts.items()}


def _paths(result: Snapshot, video: Video, tracks: Iterable[Track], most: int) -> list[tuple[int, list[int]]]:
    """Each unbroken path, as its track and x, y, x, y and so on."""
    trails = {track.id: trail_of(result.path, video, track.spans) for track in tracks}
    stride = 1 + sum(map(len, trails.values())) // most
    return [
        (number, np.vstack([rows[:-1:stride], rows[-1:]])[:, [X, Y]].ravel().tolist())
        for number, trail in trails.items()
        for rows in np.split(trail, 1 + np.flatnonzero(np.diff(trail[:, INDEX]) > BREAK))
    ]


def report_text(result: Snapshot, is_stopped: Callable[[], bool] = lambda: False) -> str:
    """The page, or "" once `is_stopped`."""
    most, videos = min(PATH_POINTS, 1 + ALL_PATH_POINTS // max(len(result.videos), 1)), []
    for video in result.videos:
        tracks = takewhile(lambda _: not is_stopped(), result.tracks_in[video.name])
        paths = _paths(result, video, tracks, most) if video.still_camera else []
        if is_stopped():
            return ""
        videos.append({**video_view(video), "excerpts": excerpts(result, video), "paths": paths})
    content = {
        "method": result.options["method"],
        "classes": [class_view(entry) for entry in result.classes],
        "videos": videos,
        "tracks": [track_view(result.video(track.video), track) for track in result.tracks],
        "trace": result.record.trace,
    }
    return templates().get_template(REPORT).render(result=result, content=content, modules=_modules())


def write_report(result: Snapshot) -> None:
    write_text(result.path / REPORT, report_text(result))


def contact_sheet(result: Snapshot) -> str:
    """HTML with its pictures inside it."""
    rows = []
    for entry in result.classes[:SHEET_CLASSES]:
        tracks = sorted((t for t in result.tracks if t.class_id == entry.id), key=lambda track: -track.confidence)
        paths = {track: result.path / thumbnail(result.video(track.video), track) for track in tracks[:SHEET_TRACKS]}
        pictures = [(track, base64.b64encode(path.read_bytes()).decode()) for track, path in paths.items()]
        rows.append({"entry": entry, "colour": class_colour(entry.id), "count": len(tracks), "pictures": pictures})
    return templates().get_template("sheet.html").render(result=result, rows=rows)
