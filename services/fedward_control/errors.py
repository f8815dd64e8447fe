"""Every error has one shape: `{"error": {"code": …, "message": …}}`."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy import exc
from starlette.exceptions import HTTPException

from fedward.errors import FedwardError
from fedward.spec.base import explain
from fedward_db.engine import disk_is_full

CODES = {
    400: "malformed",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    422: "invalid",
    503: "unavailable",
    507: "disk_full",
}


class NotFoundError(FedwardError):
    """What the request names does not exist."""


class ConflictError(FedwardError):
    """The request is sound, but the federation's present state rules it out."""


def problem(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    """An error response with this status, its code, and the message."""
    text = message.encode(errors="replace").decode()  # JSON input may hold a lone surrogate
    body = {"error": {"code": CODES.get(status, "internal"), "message": text}}
    return JSONResponse(body, status, headers)


def handle_errors(app: FastAPI) -> None:
    """Make the app answer every exception in that shape."""

    @app.exception_handler(FedwardError)
    async def refused(request: Request, error: FedwardError) -> JSONResponse:
        statuses = {NotFoundError: HTTPStatus.NOT_FOUND, ConflictError: HTTPStatus.CONFLICT}
        return problem(statuses.get(type(error), HTTPStatus.UNPROCESSABLE_ENTITY), str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        problems = error.errors()
        if any(each["loc"][0] == "path" for each in problems):
            return problem(HTTPStatus.NOT_FOUND, f"there is nothing at {request.url.path}")
        if isinstance(error.body, bytes):
            message = "send the body as JSON, with the header `Content-Type: application/json`"
        elif problems[0]["type"] == "json_invalid":
            message = f"the body is not valid JSON: {problems[0]['ctx']['error']}"
        else:
            message = explain(problems)
        return problem(HTTPStatus.UNPROCESSABLE_ENTITY, message)

    @app.exception_handler(HTTPException)
    async def http(request: Request, error: HTTPException) -> JSONResponse:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(exc.TimeoutError)
    @app.exception_handler(exc.DBAPIError)
    async def database(request: Request, error: exc.SQLAlchemyError) -> JSONResponse:
        if disk_is_full(error):
            message = "the control database's disk is full. Free some space, then add rounds."
            return problem(HTTPStatus.INSUFFICIENT_STORAGE, message)
        lost = getattr(error, "connection_invalidated", False)
        if not lost and not isinstance(error, exc.OperationalError | exc.TimeoutError):
            raise error
        return problem(HTTPStatus.SERVICE_UNAVAILABLE, "the control database does not answer")

    @app.exception_handler(Exception)
    async def failed(request: Request, error: Exception) -> JSONResponse:
        message = f"control failed with {type(error).__name__}; its log has the details"
        return problem(HTTPStatus.INTERNAL_SERVER_ERROR, message)
