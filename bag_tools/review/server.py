"""Puts the routes together, and serves them on loopback."""

import logging
import secrets
import socket
from contextlib import suppress

from flask import Flask, Response
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server

from bag_tools.review.access import guard
from bag_tools.review.catalog import Catalog
from bag_tools.review.judging import judging_routes
from bag_tools.review.viewing import viewing_routes
from bag_tools.runs.summary import counted
from bag_tools.sources.source import printable
from ovood_ros.errors import InputError

HOST, DEFAULT_PORT = "127.0.0.1", 8642
MAX_REQUEST_BYTES = 2**24


def build_app(catalog: Catalog, token: str) -> Flask:
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    guard(app, token)
    for routes in (viewing_routes(catalog), judging_routes(catalog)):
        app.register_blueprint(routes, url_prefix=f"/{token}")
    app.register_error_handler(HTTPException, lambda error: _said(error.description, error.code))
    app.register_error_handler(ValidationError, lambda _: _said("The request is malformed.", 400))
    for kind in (InputError, OSError):
        app.register_error_handler(kind, lambda error: _said(str(error), 503))
    return app


def _said(words: str, status: int) -> Response:
    return Response(printable(words), status, mimetype="text/plain")


def listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((HOST, DEFAULT_PORT))
    try:
        return socket.create_server((HOST, port or 0))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise InputError(f"cannot listen on port {port}: {cause}; choose another --port") from None


def serve(catalog: Catalog, listener: socket.socket) -> None:
    """Until Ctrl+C."""
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    logging.getLogger("werkzeug").setLevel(logging.WARNING)  # It would print every request.
    server = make_server(HOST, port, build_app(catalog, token), threaded=True, fd=listener.fileno())
    print(
        f"Review {counted(len(catalog.store.events), 'event')} at http://{HOST}:{port}/{token}/\n"
        f"From another machine, first run there: ssh -N -L {port}:{HOST}:{port} THIS_MACHINE\n"
        "Every action is saved at once. Stop with Ctrl+C.",
        flush=True,
    )
    server.serve_forever()
