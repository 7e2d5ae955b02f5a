"""The review page's server. It answers on 127.0.0.1 alone, and only under a secret path."""

import gc
import secrets
import signal
import socket
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError

from coseg.api import Result
from coseg.errors import CosegError
from coseg.pipeline.editor import OutdatedError
from coseg.review import routes
from coseg.review.drawing import Easel
from coseg.review.session import Session
from coseg.review.wording import for_the_page

HOST = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
ENDINGS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError | RequestValidationError):
        fault = error.errors()[0]
        return JSONResponse({"detail": f"{fault['input']!r:.40} cannot be used: {fault['msg'].lower()}"}, 422)
    return JSONResponse({"detail": for_the_page(error)}, 409 if isinstance(error, OutdatedError) else 400)


def make_app(session: Session, token: str) -> FastAPI:
    app, router, result = FastAPI(openapi_url=None), APIRouter(prefix=f"/{token}"), session.view().result
    routes.add_files(router, result.path)
    routes.add_views(router, session)
    routes.add_edits(router, session)
    routes.add_drawing(router, session, Easel(result, session.models))
    app.include_router(router)
    for kind in (CosegError, OSError, ValidationError, RequestValidationError):
        app.add_exception_handler(kind, _refusal)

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
        response = await answer(request)
        response.headers.update(HEADERS)
        return response

    return app


def make_server(session: Session, port: int) -> tuple[uvicorn.Server, socket.socket, str]:
    """The server, the socket to run it on, and the page's address."""
    token = secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise CosegError(f"port {port} cannot be used ({error.strerror}); choose another with --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each answer's body waits 40 ms for an ACK
    server = uvicorn.Server(uvicorn.Config(make_app(session, token), log_level="critical", timeout_graceful_shutdown=2))
    return server, listener, f"http://{HOST}:{listener.getsockname()[1]}/{token}/"


def serve(result: Result, port: int, models: Path | None, announce: Callable[[str], None]) -> None:
    """Serve until the process is told to stop or its terminal closes, then bring the result's files up to date."""
    session = Session(result, models)
    server, listener, address = make_server(session, port)
    for ending in ENDINGS:  # a flag and no exception, so that nothing is cut off half done
        signal.signal(ending, lambda *_: setattr(server, "should_exit", True))
    threading.Thread(target=session.catch_up_when_idle).start()
    gc.freeze()  # else a full collection over a large result holds up an edit for a tenth of a second
    try:
        with listener:
            announce(address)
            server.run([listener])
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl-C need not wait for masks/
        session.close()
