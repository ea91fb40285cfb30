"""A served page, as fixtures, and the few things that a user does only there."""

import json
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from socket import create_server
from urllib.parse import urlsplit

import pytest

from probkb.engine import Limits
from probkb.web.session import Session
from tests.page.browser import click, expect

RAIN = "# A lawn.\nP(Rain) = 0.2\nP(Wet | Rain) = 0.9\nP(Wet | not Rain) = 0\n"


def request(action, text="", version=0):
    return json.dumps({"action": action, "text": text, "edition": 0, "version": version})


@pytest.fixture
def serve():
    """Serves a model in a thread, and gives its address."""
    pytest.importorskip("pygraphviz", reason="no draw extra")
    uvicorn = pytest.importorskip("uvicorn", reason="no web extra")
    from probkb.web.server import application

    def serve(model, limits=None, **options):
        app = application(Session(str(model), limits or Limits(), **options), "secret", {"once"})
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
        listener = stack.enter_context(create_server(("127.0.0.1", 0)))
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        return f"http://127.0.0.1:{listener.getsockname()[1]}/?token=secret"

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def lawn(tmp_path):
    (path := tmp_path / "lawn.kb").write_text(RAIN)
    return path


def status(address, path, body=None, **headers):
    with closing(HTTPConnection(urlsplit(address).netloc, timeout=30)) as connection:
        connection.request("POST" if body else "GET", path, body, headers)
        return connection.getresponse().status


def enter(tab, text, verb):
    tab.fill("#line", text)
    click(tab, verb)


def shows(tab, id, text):
    """Wait until a part of the page has this in its text."""
    expect(tab.locator(f"#{id}")).to_contain_text(text)


def settled(tab):
    """Wait for the reply to all that was clicked."""
    tab.wait_for_function("() => !source.link.waiting.size")
