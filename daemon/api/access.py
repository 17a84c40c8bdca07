"""What a route under /v1/projects/{project} asks for: `Reading` or `Writing`."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request

from cortex_memory.daemon import projects
from cortex_memory.daemon.memory.write import Write, writing
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.services import Services
from cortex_memory.protocol.wire import PROJECT_NAME

ProjectName = Annotated[str, Path(pattern=PROJECT_NAME)]


@dataclass(frozen=True)
class Caller:
    name: str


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


async def _reader(request: Request, project: ProjectName) -> Reader:
    services: Services = request.state.services
    return Reader(services, await projects.find(services.pool, project), request.state.caller)


async def _writer(request: Request, project: ProjectName) -> Writer:
    return Writer(request.state.services, project, request.state.caller)


Reading = Annotated[Reader, Depends(_reader)]
Writing = Annotated[Writer, Depends(_writer)]


def project_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1/projects/{project}", tags=[tag])
