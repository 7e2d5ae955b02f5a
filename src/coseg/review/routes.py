"""What the page may read, and what it may do. Each action names the revision that the tab was showing."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Body, HTTPException, Query, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from jinja2 import Template
from pydantic import BaseModel

from coseg.api import Result
from coseg.errors import UsageError
from coseg.export.selection import FORMATS_OF
from coseg.options import ExportOptions, Format, split_names
from coseg.pipeline.editor import OutdatedError
from coseg.pipeline.steps import Progress
from coseg.result.changes import changes_between, told
from coseg.result.edits import find_track
from coseg.result.embeddings import embeddings_of
from coseg.result.folder import data_folder
from coseg.result.record import Video
from coseg.review import answers, frames
from coseg.review.drawing import Drawing, Easel
from coseg.review.operations import perform
from coseg.review.session import Session
from coseg.review.state import queue_state, state_since
from coseg.review.wording import LABELS
from coseg.vision.regions import outlines
from coseg.vision.vectors import unit

PACKAGE = Path(__file__).parents[1]
TYPES = {".js": "text/javascript", ".css": "text/css"}  # some systems have other ideas
Index = Annotated[int, Query(ge=0)]


class Edit(BaseModel):
    name: str
    arguments: list[Any] = []
    keywords: dict[str, Any] = {}


def _export_fields() -> list[dict[str, Any]]:
    schema = ExportOptions.model_json_schema()["properties"]
    formats = {name: FORMATS_OF.get(name, get_args(Format)) for name in LABELS if name != "classes"}
    return [{**schema[name], "name": name, "label": LABELS[name], "formats": own} for name, own in formats.items()]


def add_files(router: APIRouter, folder: Path) -> None:
    @router.get("/", response_class=HTMLResponse)
    def page() -> str:
        template: Template = Template((PACKAGE / "review" / "web" / "review.html").read_text("utf-8"), autoescape=True)
        return template.render(title=folder.name, formats=get_args(Format), fields=_export_fields())

    @router.get("/{package}/web/{name}")
    def asset(
        package: Literal["report", "review"], name: Annotated[str, InPath(pattern=r"^[a-z]+\.(js|css)$")]
    ) -> FileResponse:
        path = PACKAGE / package / "web" / name
        if not path.is_file():
            raise HTTPException(404)
        return FileResponse(path, media_type=TYPES[path.suffix])

    @router.get("/data/{key}/{name}")
    def thumbnail(
        key: Annotated[str, InPath(pattern="^[0-9a-f]+$")], name: Annotated[str, InPath(pattern=r"^\d+-\d+\.jpg$")]
    ) -> FileResponse:
        path = (data_folder(folder, key) / name).resolve()
        if not (path.is_relative_to(folder.resolve()) and path.is_file()):
            raise HTTPException(404)
        return FileResponse(path)


def add_views(router: APIRouter, session: Session) -> None:
    pictures = frames.Pictures()

    def frame_of(name: str, index: int) -> tuple[Result, Video, int]:
        session.note_use()
        result = session.view().result
        if index >= len(result.masks.get(name, ())):
            raise HTTPException(404, "that frame is no longer in the result")
        return result, result.video(name), index

    @router.get("/picture")
    def picture(video: str, index: Index) -> Response:
        return Response(pictures.jpeg(*frame_of(video, index)), media_type="image/jpeg")

    @router.get("/shapes")
    def shapes(video: str, index: Index) -> JSONResponse:
        return JSONResponse(frames.shapes(*frame_of(video, index)))

    @router.get("/state")
    def state(revision: int = 0) -> JSONResponse:
        return JSONResponse(state_since(session, revision))

    @router.get("/queue")
    def queue() -> JSONResponse:
        return JSONResponse(queue_state(session))

    @router.get("/likeness")
    def likeness(track: int) -> JSONResponse:
        result = session.view().result
        embeddings = unit(embeddings_of(result, [find_track(result.record, track), *result.tracks]))
        cosines = (embeddings[1:] @ embeddings[0]).tolist()
        return JSONResponse({each.id: cosine for each, cosine in zip(result.tracks, cosines, strict=True)})


def _reply(session: Session, revision: int, lines: list[str] | None = None, **more: Any) -> JSONResponse:
    return JSONResponse({**state_since(session, revision), "told": lines or [], **more})


def add_edits(router: APIRouter, session: Session) -> None:
    @router.post("/edit")
    def edit(revision: int, edit: Edit) -> JSONResponse:
        with session.changing(revision) as result:
            lines = perform(result, edit.name, edit.arguments, edit.keywords)
        return _reply(session, revision, lines)

    @router.post("/answer")
    def answer(revision: int, key: str, yes: bool) -> JSONResponse:
        view = session.view()
        doubt = next((each for each in session.doubts(view) if each.key == key), None)
        if doubt is None or view.revision != revision:
            raise OutdatedError
        if answers.is_slow(doubt, yes):

            def work(draft: Result, progress: Progress) -> None:
                answers.answer(draft, doubt, yes, session.models, progress)

            session.start_edit(revision, "answer", work, shows_first=False)
            return _reply(session, revision)
        with session.changing(revision) as result:
            before = result.record
            answers.answer(result, doubt, yes)
            lines = told(changes_between(before, result.record))
        return _reply(session, revision, lines or ["Settled; no mask has changed."], queue=queue_state(session))

    @router.post("/name")
    def name(revision: int, names: Annotated[str, Body(embed=True)]) -> JSONResponse:
        def work(draft: Result, progress: Progress) -> list[str]:
            # As a list, since text could be taken for the path of a file.
            given = draft.name(list(split_names(names)) or None, models=session.models, progress=progress)
            return [", ".join(f"Class {number} is {name}" for number, name in given.items()) or "No name was given."]

        session.start_edit(revision, "name", work, shows_first=False)
        return _reply(session, revision)

    @router.post("/export")
    def export(revision: int, options: dict[str, Any]) -> JSONResponse:
        if not options.get("classes") or set(options) - {"format", *LABELS}:
            raise UsageError("choose at least one class to export")
        kind, result = ExportOptions.given(**options).format, session.view().result
        if len(options["classes"]) == result.n_classes:
            del options["classes"]  # so that movement which has no class yet counts too

        def work(progress: Progress) -> list[str]:
            folders = (result.path / "exports" / f"{kind}-{number}" for number in count(1))
            folder = next(each for each in folders if not each.exists())
            return [f"Wrote {folder}", *result.export(out=folder, progress=progress, **options)]

        session.start(revision, "export", work)
        return _reply(session, revision)

    @router.post("/cancel")
    def cancel(revision: int) -> JSONResponse:
        session.cancel()
        return _reply(session, revision)


def add_drawing(router: APIRouter, session: Session, easel: Easel) -> None:
    @router.post("/look")
    def look(video: str, frame: int) -> None:
        session.note_use()
        easel.warm_up(session.view().result, video, frame)

    @router.post("/outline")
    def outline(drawing: Drawing) -> JSONResponse:
        session.note_use()
        pixels = easel.mask_of(session.view().result, drawing, drawing.prompts[0])
        return JSONResponse(outlines(pixels, frames.TOLERANCE))

    @router.post("/draw")
    def draw(revision: int, drawing: Drawing) -> JSONResponse:
        session.start_edit(revision, "draw", partial(easel.apply, drawing), shows_first=True)
        return _reply(session, revision)

    @router.post("/draft")
    def draft(revision: int, keep: bool) -> JSONResponse:
        return _reply(session, revision, session.settle_draft(revision, keep))
