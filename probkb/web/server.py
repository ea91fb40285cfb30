"""The web server. It has two addresses, both behind a random token, and serves no file."""

from __future__ import annotations

import asyncio
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from secrets import compare_digest, token_urlsafe

import uvicorn
from anyio.to_thread import run_sync
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import (
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.routing import Route

from probkb.display.text import harmless, harmless_lines
from probkb.engine import listener
from probkb.errors import Place, ProbKBError
from probkb.page.board import Json
from probkb.page.document import document
from probkb.web.session import ACTIONS, Session

_EXCERPT = 80  # characters
_LOOPBACK = "127.0.0.1"
_HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY"}


class _Stopped(BaseException):
    """Nobody waits for the reply any more. Like Ctrl-C, this passes every `except Exception`."""


def application(
    session: Session, token: str, tickets: set[str], is_ending: Callable[[], bool] = lambda: False
) -> Starlette:
    """A ticket can be exchanged for the token, once."""

    def has_token(request: Request) -> bool:
        return compare_digest(request.query_params.get("token", "").encode(), token.encode())

    def refusal() -> Response:
        return PlainTextResponse("Open the whole address that probkb explore printed.", 403)

    async def front(request: Request) -> Response:
        if (ticket := request.query_params.get("ticket")) in tickets:
            tickets.discard(ticket)
            return RedirectResponse(f"/?token={token}", headers=_HEADERS)
        if not has_token(request):
            return refusal()
        return HTMLResponse(document({}, is_served=True), headers=_HEADERS)

    async def obey(request: Request, work: Callable[[], Json]) -> Response:
        """The work stops if the page hangs up, which is what its Stop does, or the server ends."""
        stopped = threading.Event()
        reply = asyncio.ensure_future(run_sync(_reply, work, stopped, abandon_on_cancel=True))
        while not (await asyncio.wait([reply], timeout=0.1))[0]:
            if is_ending() or await request.is_disconnected():
                stopped.set()
                reply.cancel()
                return Response(status_code=503)
        return reply.result()

    async def act(request: Request) -> Response:
        if not has_token(request):
            return refusal()
        try:
            body = await request.json()
        except ValueError:
            body = None
        match body:
            case {
                "action": action,
                "text": str(text),
                "edition": int(edition),
                "version": int(version),
            } if action in ACTIONS:
                return await obey(request, partial(session.act, action, text, edition, version))
        return PlainTextResponse("A request has an action, a text, an edition and a version.", 400)

    # Checking Host stops a web site from reaching the server under a name of its own.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[_LOOPBACK, "localhost"])
    routes = [Route("/", front), Route("/act", act, methods=["POST"])]
    return Starlette(routes=routes, middleware=[hosts])


def _reply(work: Callable[[], Json], stopped: threading.Event) -> Response:
    """This runs in a thread, with a context of its own."""

    def listen(*_: float) -> None:
        if stopped.is_set():
            raise _Stopped

    listener.set(listen)
    try:
        return JSONResponse(work())
    except ProbKBError as error:
        return JSONResponse({"error": _error_json(error)}, 422)
    except OSError as error:
        return JSONResponse({"error": _error_json(ProbKBError(str(error)))}, 422)


def _error_json(error: ProbKBError) -> Json:
    """The message, its place, and the text on each side of that, for the page to mark."""
    place = error.place or Place()
    line, at = place.text.partition("\n")[0], max(place.column - 1, 0)
    sides = line[:at][-_EXCERPT:], line[at:][: 2 * _EXCERPT]
    return {
        "message": harmless_lines(error.plain),
        "source": place.source,
        "line": place.line,
        "column": place.column,
        "where": harmless(str(place._replace(source=Path(place.source).name, column=0))),
        "excerpt": [harmless(side.replace("\t", " ")) for side in sides],
    }


def serve(session: Session, port: int = 0, browser: bool = True) -> None:
    """Until Ctrl-C."""
    try:
        door = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise ProbKBError(
            f"cannot listen on port {port} ({error.strerror}): leave out --port for a free one"
        ) from None
    token, tickets = token_urlsafe(), set[str]()
    address = f"http://{_LOOPBACK}:{door.getsockname()[1]}/"
    print(f"Serving on {address}?token={token}\nPress Ctrl-C to stop.", flush=True)
    if browser:  # other users can read a browser's command line, so the token is not put there
        tickets.add(ticket := token_urlsafe())
        link = f"{address}?ticket={ticket}"
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
    app = application(session, token, tickets, lambda: server.should_exit)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", lifespan="off"))
    # A kill or a closed terminal ends it as Ctrl-C does, unless that is ignored, as by nohup.
    for ending in signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, lambda *_: setattr(server, "should_exit", True))
    try:
        with door:
            server.run([door])
    finally:
        if copy := session.rescue():
            print(f"The edits that were not saved are in {copy}", flush=True)
