"""The front end and its data as one HTML document, which may load nothing else."""

from __future__ import annotations

import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template

from probkb.page.board import Json


def document(data: Json, is_served: bool = False) -> str:
    shared = ["data", "text", "card", "network", "moves", "page"]
    own = ["link", "box", "forms", "editor", "served"] if is_served else ["circuit", "file"]
    script = "\n".join(_front(f"{name}.js") for name in [*shared, *own])
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    policy += f"; script-src 'sha256-{digest}'"
    return Template(_front("page.html")).substitute(
        policy=policy + "; connect-src 'self'" * is_served,
        style=_front("page.css"),
        # Without a "<", no name can end the element that holds the data.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script=script,
    )


def _front(name: str) -> str:
    return (files("probkb.page") / "front" / name).read_text("utf-8")
