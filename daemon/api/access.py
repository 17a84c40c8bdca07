"""What a route under /v1/projects/{project} asks for: `Reading` or `Writing`.

A route that asks for neither is the owner's alone. So is any other path that the gate does not share.
"""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request

from cortex_memory.daemon.auth.callers import Caller
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.store import projects
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.store.write import Write, writing
from cortex_memory.protocol.wire import PROJECT_NAME

ProjectName = Annotated[str, Path(pattern=PROJECT_NAME)]


@dataclass(frozen=True)
class Reader:
    services: Services
    project: projects.Project
    caller: Caller

    @property
    def db(self) -> Db:
        return self.services.pool


@dataclass(frozen=True)
class Writer:
    services: Services
    project_name: str
    caller: Caller

    def begin(self) -> AbstractAsyncContextManager[Write]:
        return writing(self.services, self.project_name, self.caller.name)


@dataclass(frozen=True)
class Call:
    """For a route that is about more than one project's memories."""

    services: Services
    caller: Caller


async def _call(request: Request) -> Call:
    return Call(request.state.services, request.state.caller)


async def _reader(request: Request, project: ProjectName) -> Reader:
    request.state.caller.require(project)
    services: Services = request.state.services
    return Reader(services, await projects.find(services.pool, project), request.state.caller)


async def _writer(request: Request, project: ProjectName) -> Writer:
    request.state.caller.require(project, writing=True)
    return Writer(request.state.services, project, request.state.caller)


async def _deny_by_default(request: Request) -> None:
    asked = {dependency.call for dependency in request.scope["route"].dependant.dependencies}
    if asked.isdisjoint((_reader, _writer)):
        request.state.caller.require_owner()


Calling = Annotated[Call, Depends(_call)]
Reading = Annotated[Reader, Depends(_reader)]
Writing = Annotated[Writer, Depends(_writer)]


def project_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1/projects/{project}", tags=[tag], dependencies=[Depends(_deny_by_default)])
