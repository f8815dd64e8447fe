"""What a request must pass before its body is read: the token, and a limit on its size."""

import secrets
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fedward_control.errors import problem
from fedward_control.settings import Settings

MAX_BODY_BYTES = 2**20
MAX_MODEL_BYTES = 256 * 2**20
MAX_INTERNAL_BYTES = 2**30


class AccessControl:
    """ASGI middleware that checks each request's token and bounds its body."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            app = self._refusal(scope) or app
            receive = _bounded(receive, scope["path"])
        await app(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        """Only `/v1` and `/internal` hold anything; the rest is health and static pages."""
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        settings, area = self._settings, scope["path"].split("/")[1:2]

        def holds(wanted: str | None) -> bool:
            given = token.strip().encode() if scheme.lower() == "bearer" else b""
            return wanted is not None and secrets.compare_digest(given, wanted.encode())

        if area not in (["v1"], ["internal"]):
            return None
        scope["state"]["can_write"] = holds(settings.token)
        if holds(settings.token if area == ["v1"] else settings.internal_token):
            return None
        if area == ["v1"] and holds(settings.read_token):
            if scope["method"] in ("GET", "HEAD"):
                return None
            return problem(HTTPStatus.FORBIDDEN, "this token can only read")
        message = "send the header `Authorization: Bearer TOKEN`, with FEDWARD_TOKEN from .env"
        return problem(HTTPStatus.UNAUTHORIZED, message, {"WWW-Authenticate": "Bearer"})


def _bounded(receive: Receive, path: str) -> Receive:
    limit = MAX_MODEL_BYTES if path == "/v1/models" else MAX_BODY_BYTES
    if path.startswith("/internal/"):
        limit = MAX_INTERNAL_BYTES
    size = 0

    async def bounded() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit:
            detail = f"the body is larger than the limit of {limit // 2**20} MiB"
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)
        return message

    return bounded
