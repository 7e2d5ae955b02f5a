"""`report.html`, and the contact sheet that a notebook shows."""

import base64
from functools import cache
from typing import TYPE_CHECKING

from coseg.files import write_text
from coseg.report.overview import class_colour, overview, thumbnail
from coseg.result.snapshot import Snapshot

if TYPE_CHECKING:
    from jinja2 import Environment

REPORT = "report.html"
SHEET_CLASSES, SHEET_TRACKS = 30, 12


@cache
def templates() -> "Environment":
    from jinja2 import Environment, PackageLoader

    return Environment(loader=PackageLoader("coseg.report", "web"), autoescape=True, auto_reload=False)


def write_report(result: Snapshot) -> None:
    write_text(result.path / REPORT, templates().get_template(REPORT).render(result=overview(result)))


def contact_sheet(result: Snapshot) -> str:
    """HTML with its pictures inside it."""
    rows = []
    for entry in result.classes[:SHEET_CLASSES]:
        tracks = sorted((t for t in result.tracks if t.class_id == entry.id), key=lambda track: -track.confidence)
        paths = {track: result.path / thumbnail(result.video(track.video), track) for track in tracks[:SHEET_TRACKS]}
        pictures = [(track, base64.b64encode(path.read_bytes()).decode()) for track, path in paths.items()]
        rows.append({"entry": entry, "colour": class_colour(entry.id), "count": len(tracks), "pictures": pictures})
    return templates().get_template("sheet.html").render(result=result, rows=rows)
