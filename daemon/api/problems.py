"""Every failure as RFC 9457 problem details."""

import logging
from http import HTTPStatus

from asyncpg import LockNotAvailableError
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from cortex_memory.daemon.postgres.pool import DATABASE_DOWN, Busy
from cortex_memory.protocol.errors import CortexError, Invalid, Unavailable
from cortex_memory.protocol.redaction import clean
from cortex_memory.protocol.wire import explain

MEDIA_TYPE = "application/problem+json"
log = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str


def problem(status: int, code: str, detail: str) -> JSONResponse:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=clean(detail), code=code)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def refusal(error: CortexError) -> JSONResponse:
    return problem(error.status, error.code, str(error))


async def _answer(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error.__cause__, CortexError):  # FastAPI wraps what is raised while it reads a body
        error = error.__cause__
    match error:
        case CortexError():
            return refusal(error)
        case RequestValidationError(body=bytes()):
            return refusal(Invalid("The body was not read as JSON. Send Content-Type: application/json."))
        case RequestValidationError():
            return refusal(Invalid(explain(error.errors())))
        case HTTPException(status_code=400):
            return refusal(Invalid("The body is not JSON in UTF-8, or is nested too deeply. Correct it."))
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            answer = problem(error.status_code, code, f"{error.detail}. /openapi.json lists the routes.")
            answer.headers.update(error.headers or {})
            return answer
        case Busy():
            log.warning("%s", error)
            return refusal(Unavailable(f"{error} Try again shortly."))
        case LockNotAvailableError():
            log.warning("A lock was not released in time: %r", error)
            return refusal(Unavailable("Another write to this project has not ended. Try again shortly."))
        case _ if isinstance(error, DATABASE_DOWN):
            log.warning("The database is unavailable: %r", error)
            return refusal(Unavailable(f"The database is unavailable ({error}). Try again shortly."))
    answer = refusal(CortexError("The daemon failed. Its log has the cause: run `cortex doctor`."))
    answer.headers["Connection"] = "close"  # the server drops it next, so no client may reuse it
    return answer


def install(app: FastAPI) -> None:
    for kind in (CortexError, RequestValidationError, HTTPException, *DATABASE_DOWN, Exception):
        app.add_exception_handler(kind, _answer)
