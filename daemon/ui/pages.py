"""Rendering a view. Templates escape everything, and the policy below would stop any script that got by."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from difflib import get_close_matches
from http import HTTPStatus
from typing import Annotated, Any, TypeVar, get_args
from zoneinfo import ZoneInfo

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader
from pydantic import BaseModel, ValidationError

from cortex_memory.daemon.api.access import Reader, Reading
from cortex_memory.daemon.store import projects
from cortex_memory.daemon.ui import texts
from cortex_memory.protocol.errors import CortexError, Invalid, NotFound
from cortex_memory.protocol.memories import Kind
from cortex_memory.protocol.render import briefings, items
from cortex_memory.protocol.render.text import counted
from cortex_memory.protocol.render.upkeep import masked, set_aside
from cortex_memory.protocol.wire import cleaned, explain, masked_fields

Model = TypeVar("Model", bound=BaseModel)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# The cookie with the project that `cortex ui` opened. It is shown even before its first write has created it.
OPENED = "cortex_project"
# The side bar: each view's address, its name, and the key that follows `g`.
VIEWS = (
    ("activity", "Activity", "a"),
    ("search", "Search", "s"),
    ("map", "Map", "m"),
    ("board", "Board", "b"),
    ("decisions", "Decisions", "d"),
    ("inbox", "Inbox", "i"),
    ("conversations", "Conversations", "c"),
    ("stats", "Stats", "w"),
    ("health", "Health", "h"),
)


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=texts.shown,
)
_TEMPLATES.filters |= {
    "one_line": texts.shortened,
    "marked": texts.marked,
    "linked": texts.linked,
    "cited_at": texts.cited_at,
    "with_code": texts.with_code,
    "diff_class": texts.diff_class,
    "session_title": texts.session_title,
    "counted": counted,
    "set_aside": set_aside,
}
_TEMPLATES.globals |= {
    "views": VIEWS,
    "marks": items.marks,
    "differences": texts.differences,
    "masked": lambda memory: masked(masked_fields(vars(memory))),
    "point": items.point,
    "rest": items.rest,
    "byline": items.byline,
    "remark_line": briefings.remark_line,
    "kinds": get_args(Kind),
}


def render(template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(values), status, HEADERS)


class NoProject(NotFound):
    def __init__(self, name: str, alike: list[str]) -> None:
        super().__init__(f"There is no project {name}. A project is created by its first write.")
        self.alike = alike


def refusal(error: CortexError, path: str) -> HTMLResponse:
    """A page that says what went wrong at `path`, and leads somewhere else."""
    ways_out = []
    if isinstance(error, NoProject):
        ways_out += [(f"Open {name}", f"/ui/{name}/activity") for name in error.alike]
    elif error.status == HTTPStatus.UNAUTHORIZED or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        ways_out.append(("Try again", ""))
    elif error.status != HTTPStatus.FORBIDDEN and (inside := re.match(r"/ui/(\w[\w.-]*)/", path)):
        ways_out.append((f"Back to {inside[1]}", f"/ui/{inside[1]}/activity"))
    ways_out.append(("All projects", "/ui/"))
    title = HTTPStatus(error.status).phrase
    if isinstance(error, Invalid):
        title = "That was not understood"
    return render("plain", error.status, title=title, detail=str(error), ways_out=ways_out)


@dataclass(frozen=True)
class Visit:
    """One request for a view of a project."""

    reader: Reader
    asked: dict[str, str]  # the query string, without its empty values
    zone: tzinfo
    zone_name: str  # as the browser gave it, which may be one that this machine lacks

    def request(self, model: type[Model], *names: str, **values: Any) -> Model:
        """The request that the API would be sent: `values`, and those of `names` that were asked."""
        try:
            return model.model_validate({name: self.asked.get(name) for name in names} | values)
        except ValidationError as error:
            raise Invalid(explain(error.errors())) from None

    def several(self, name: str) -> list[str]:
        return [self.asked[name]] if name in self.asked else []

    def moment(self, name: str, clock: str) -> datetime | None:
        """A time of the day that was asked for, in the reader's zone."""
        if name not in self.asked:
            return None
        try:
            return datetime.fromisoformat(f"{self.asked[name]}T{clock}").replace(tzinfo=self.zone)
        except ValueError:
            raise Invalid(f"{name}: give a date such as 2026-03-02.") from None

    def page(self, template: str, title: str, view: str | None = None, **values: Any) -> HTMLResponse:
        project = self.reader.project.name
        frame = {"project": project, "here": f"/ui/{project}", "api": f"/v1/projects/{project}"}
        values |= {"asked": self.asked, "zone": self.zone, "now": datetime.now(UTC)}
        values |= {"zone_name": self.zone_name, "is_unwritten": not self.reader.project.id}
        return render(
            template, 200, title=texts.shortened(title, 500), view=view or template, **frame, **values
        )


async def _visit(request: Request, reader: Reading) -> Visit:
    name = reader.project.name
    if not reader.project.id and name != request.cookies.get(OPENED):
        names = [each.name for each in await projects.every(reader.db) if reader.caller.may_read(each.name)]
        raise NoProject(name, get_close_matches(name, names))
    zone_name = request.cookies.get("cortex_zone", "UTC")
    try:
        zone: tzinfo = ZoneInfo(zone_name)
    except (KeyError, ValueError, OSError):
        zone = UTC
    asked = {name: value for name, value in request.query_params.items() if value.strip()}
    return Visit(reader, cleaned(asked), zone, zone_name)


Visiting = Annotated[Visit, Depends(_visit)]
