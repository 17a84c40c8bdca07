"""The application at /ui. Pages outside any project live under /ui/-/. No project can be named '-'."""

import re
from typing import Annotated

from fastapi import FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from cortex_memory.daemon.api.access import Calling, ProjectName
from cortex_memory.daemon.api.routes.projects import list_projects
from cortex_memory.daemon.auth import sign_ins
from cortex_memory.daemon.postgres.pool import DATABASE_DOWN
from cortex_memory.daemon.ui.pages import HEADERS, OPENED, refusal, render
from cortex_memory.daemon.ui.views import (
    board,
    code,
    conversations,
    graph,
    health,
    inbox,
    lists,
    memory,
    search,
    stats,
    writing,
)
from cortex_memory.protocol.errors import CortexError, Invalid, NotFound, Unauthorized, Unavailable
from cortex_memory.protocol.teams import ProjectSummary
from cortex_memory.protocol.wire import PROJECT_NAME, explain


def create_ui() -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.mount("/-/static", StaticFiles(packages=[(__package__, "static")]))
    app.add_api_route("/", _projects)
    app.add_api_route("/-/sign-in", _sign_in)
    app.add_api_route("/-/sign-out", _sign_out, methods=["POST"])
    app.add_api_route("/{project}", _home)
    for views in (lists, search, memory, writing, inbox, conversations, code, board, graph, stats, health):
        app.include_router(views.router, prefix="/{project}")
    for kind in (CortexError, RequestValidationError, HTTPException, *DATABASE_DOWN, Exception):
        app.add_exception_handler(kind, _answer)
    return app


async def _projects(request: Request, call: Calling) -> Response:
    found = (await list_projects(call)).projects
    opened = request.cookies.get(OPENED, "")
    names = [project.name.lower() for project in found]
    if re.fullmatch(PROJECT_NAME, opened) and call.caller.may_read(opened) and opened.lower() not in names:
        found.append(ProjectSummary(name=opened, memories=0, written_at=None))
    detail = "" if found else "There is no project yet. Run `cortex init` in a repository."
    return render("plain", title="Projects", projects=found, detail=detail, signed_in=True)


async def _home(project: ProjectName) -> Response:
    return RedirectResponse(f"/ui/{project}/activity")


async def _sign_in(
    request: Request, code: str = "", project: Annotated[str | None, Query(pattern=PROJECT_NAME)] = None
) -> Response:
    services = request.state.services
    name = sign_ins.cookie_name(request.headers["host"])
    response = RedirectResponse(f"/ui/{project or ''}", 303, HEADERS)
    if project:
        response.set_cookie(OPENED, project, path="/ui", httponly=True)
    try:
        session = await sign_ins.open_session(services.pool, services.token, code)
    except Unauthorized:
        # The link was clicked a second time, and the first time has signed this browser in.
        if await sign_ins.find(services.pool, services.token, request.cookies.get(name, "")):
            return response
        raise
    response.set_cookie(
        name,
        session,
        max_age=int(sign_ins.SESSION_LIFE.total_seconds()),
        httponly=True,
        samesite="lax",
        secure="https" in (request.url.scheme, request.headers.get("x-forwarded-proto")),
    )
    return response


async def _sign_out(request: Request) -> Response:
    name = sign_ins.cookie_name(request.headers["host"])
    services = request.state.services
    await sign_ins.close(services.pool, services.token, request.cookies.get(name, ""))
    response = render("plain", title="Signed out", detail="Run `cortex ui` to sign in again.")
    response.delete_cookie(name)
    return response


async def _answer(request: Request, error: Exception) -> Response:
    return refusal(_as_told(error), request.url.path)


def _as_told(error: Exception) -> CortexError:
    match error:
        case CortexError():
            return error
        case RequestValidationError():
            return Invalid(explain(error.errors()))
        case HTTPException():
            return NotFound("There is no such page.")
        case _ if isinstance(error, DATABASE_DOWN):
            return Unavailable("The database is unavailable. Try again shortly.")
    return CortexError("The daemon failed. Its log has the cause: run `cortex doctor`.")
