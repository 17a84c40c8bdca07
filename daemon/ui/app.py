"""The application at /ui. Pages outside any project live under /ui/-/. No project can be named '-'."""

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
from cortex_memory.daemon.ui.pages import HEADERS, refusal, render
from cortex_memory.daemon.ui.views import board, care, code, graph, health, lists, memory
from cortex_memory.protocol.errors import CortexError, Invalid, NotFound, Unavailable
from cortex_memory.protocol.wire import PROJECT_NAME, explain


def create_ui() -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.mount("/-/static", StaticFiles(packages=[(__package__, "static")]))
    app.add_api_route("/", _projects)
    app.add_api_route("/-/sign-in", _sign_in)
    app.add_api_route("/-/sign-out", _sign_out, methods=["POST"])
    app.add_api_route("/{project}", _home)
    for views in (lists, memory, care, code, board, graph, health):
        app.include_router(views.router, prefix="/{project}")
    for kind in (CortexError, RequestValidationError, HTTPException, *DATABASE_DOWN):
        app.add_exception_handler(kind, _answer)
    return app


async def _projects(call: Calling) -> Response:
    found = (await list_projects(call)).projects
    detail = "" if found else "There is no project yet. Run `cortex init` in a repository."
    return render("plain", title="Projects", projects=found, detail=detail)


async def _home(project: ProjectName) -> Response:
    return RedirectResponse(f"/ui/{project}/activity")


async def _sign_in(
    request: Request, code: str = "", project: Annotated[str | None, Query(pattern=PROJECT_NAME)] = None
) -> Response:
    services = request.state.services
    session = await sign_ins.open_session(services.pool, services.token, code)
    response = RedirectResponse(f"/ui/{project or ''}", 303, HEADERS)
    response.set_cookie(
        sign_ins.cookie_name(request.headers["host"]),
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
    match error:
        case CortexError():
            return refusal(error)
        case RequestValidationError():
            return refusal(Invalid(explain(error.errors())))
        case HTTPException():
            return refusal(NotFound("There is no such page. /ui/ lists the projects."))
    return refusal(Unavailable("The database is unavailable. Try again shortly."))
