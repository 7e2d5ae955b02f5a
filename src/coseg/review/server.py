"""The review page's server. It answers on 127.0.0.1 alone, and only under a secret path."""

import contextlib
import secrets
import signal
import socket
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import uvicorn
from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from jinja2 import Template
from pydantic import BaseModel, ValidationError, validate_call

from coseg.api import Result
from coseg.errors import CosegError
from coseg.pipeline.pointing import Pointer
from coseg.pipeline.steps import Progress
from coseg.report.overview import overview
from coseg.result.folder import data_folder
from coseg.result.record import Video
from coseg.review.session import BATCH, Session

HOST = "127.0.0.1"
WEB = Path(__file__).with_name("web")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
Number = Annotated[int, InPath(ge=0)]
Asset = Literal["common.css", "review.css", "common.js", "review.js", "player.js"]


class Edit(BaseModel):
    """A call of one of `Result`'s methods."""

    name: Literal[
        "rename",
        "merge",
        "drop",
        "split",
        "move",
        "drop_tracks",
        "cut",
        "join",
        "delete_frames",
        "mark_reviewed",
        "undo",
    ]
    arguments: list[Any] = []
    keywords: dict[str, Any] = {}


class Pointing(BaseModel):
    video: str
    frame: int
    points: list[tuple[float, float]] = []
    without: list[tuple[float, float]] = []
    box: tuple[float, float, float, float] | None = None
    name: str | None = None
    everywhere: bool = True


class Export(BaseModel):
    format: str
    classes: list[int] | None = None
    min_confidence: float | None = None
    reviewed: bool | None = None
    every: int | None = None
    val: float | None = None
    split_by: str | None = None
    boxes: bool | None = None


def _page_routes(session: Session, router: APIRouter) -> None:
    def video_at(place: int, index: int = 0) -> Video:
        if place >= len(session.result.videos) or index >= len(session.result.videos[place].frames):
            raise HTTPException(404)
        return session.result.videos[place]

    @router.get("/", response_class=HTMLResponse)
    def page() -> str:
        return Template((WEB / "review.html").read_text(), autoescape=True).render(
            title=session.result.path.name, batch=BATCH
        )

    @router.get("/web/{name}")
    def asset(name: Asset) -> FileResponse:
        return FileResponse((WEB.parents[1] / "report" / "web" if name.startswith("common") else WEB) / name)

    @router.get("/data/{key}/{name}")
    def thumbnail(
        key: Annotated[str, InPath(pattern="^[0-9a-f]+$")], name: Annotated[str, InPath(pattern=r"^\d+-\d+\.jpg$")]
    ) -> FileResponse:
        path = (data_folder(session.result.path, key) / name).resolve()
        if not (path.is_relative_to(session.result.path.resolve()) and path.is_file()):
            raise HTTPException(404)
        return FileResponse(path)

    @router.get("/frame/{place}/{index}")
    def frame(place: Number, index: Number) -> Response:
        return Response(session.jpeg(video_at(place, index).name, index), media_type="image/jpeg")

    @router.get("/shapes/{place}/{batch}")
    def shapes(place: Number, batch: Number) -> JSONResponse:
        return JSONResponse(session.shapes(video_at(place).name, batch))

    @router.get("/state")
    def state() -> JSONResponse:
        return JSONResponse(overview(session.result))

    @router.get("/likeness/{track}")
    def likeness(track: int) -> JSONResponse:
        return JSONResponse(session.likeness(track))

    @router.get("/job")
    def job() -> JSONResponse:
        return JSONResponse(vars(session.job))


def _action_routes(session: Session, router: APIRouter) -> None:
    @router.post("/edit")
    def edit(edit: Edit) -> JSONResponse:
        with session.changing() as result:
            outcome = validate_call(getattr(result, edit.name))(*edit.arguments, **edit.keywords)
            return JSONResponse({"outcome": outcome, "state": overview(result)})

    @router.post("/outline")
    def outline(at: Pointing) -> JSONResponse:
        pointer = Pointer.at(session.result, at.video, at.frame, at.points, at.box, at.without)
        return JSONResponse(session.outline(pointer))

    @router.post("/add")
    def add(at: Pointing) -> None:
        session.start(lambda result, progress: result.add_object(**dict(at), models=session.models, progress=progress))

    @router.post("/export")
    def export(wanted: Export) -> None:
        def work(result: Result, progress: Progress) -> list[str]:
            folder = session.new_export_folder(wanted.format)
            return [f"Wrote {folder}", *result.export(out=folder, progress=progress, **dict(wanted))]

        session.start(work)


def make_app(session: Session, token: str) -> FastAPI:
    app, router = FastAPI(openapi_url=None), APIRouter(prefix=f"/{token}")
    _page_routes(session, router)
    _action_routes(session, router)
    app.include_router(router)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        # Any port is let through for the name, since a tunnel may bring the page to another one.
        host = request.headers.get("host", "")
        if (
            host.partition(":")[0] not in (HOST, "localhost")
            or request.headers.get("origin", f"http://{host}") != f"http://{host}"
            or not secrets.compare_digest(request.scope["raw_path"][1 : 1 + len(token)], token.encode())
        ):
            return Response("Open the address that `coseg review` printed.", 403, HEADERS)
        try:
            response = await answer(request)
        except (CosegError, OSError, ValidationError) as error:
            response = JSONResponse({"detail": str(error)}, 400)
        response.headers.update(HEADERS)
        return response

    return app


def serve(result: Result, port: int, models: Path | None, announce: Callable[[str], None]) -> None:
    """Serve until the process is told to stop, then bring the result's files up to date."""
    session, token = Session(result, models), secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise CosegError(f"port {port} cannot be used ({error.strerror}); choose another with --port") from error
    server = uvicorn.Server(uvicorn.Config(make_app(session, token), log_level="critical", timeout_graceful_shutdown=2))
    threading.Thread(target=session.warm_up).start()  # a daemon that is cut off inside a network aborts the process
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises the signal again as it ends
    with listener, contextlib.suppress(KeyboardInterrupt):
        announce(f"http://{HOST}:{listener.getsockname()[1]}/{token}/")
        server.run([listener])
    session.catch_up()
