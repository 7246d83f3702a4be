"""Who may use the page: whoever has its address, and only from the page itself."""

import secrets
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

LOCAL_NAMES = ("127.0.0.1", "localhost", "::1")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: Flask, token: str) -> None:
    """The token is the first part of every path. A cookie would reach other local ports too."""

    @app.before_request
    def check() -> None:
        given = request.path.split("/")[1]
        if not secrets.compare_digest(given.encode(), token.encode()):
            abort(403, "Open the whole address that ovood review printed when it last started.")
        # Any port will do, since a tunnel may have another at its near end.
        if urlsplit(request.host_url).hostname not in LOCAL_NAMES:
            abort(403, "The page answers only as 127.0.0.1 or localhost; use an SSH tunnel.")
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        opens = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
        if (foreign and not opens) or request.origin not in (None, request.host_url.rstrip("/")):
            abort(403, "Requests from other pages are refused.")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response
