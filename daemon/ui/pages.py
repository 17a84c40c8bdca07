"""Rendering a view. Templates escape everything, and the policy below would stop any script that got by."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from http import HTTPStatus
from typing import Annotated, Any, TypeVar, get_args
from zoneinfo import ZoneInfo

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader
from markupsafe import Markup, escape
from pydantic import BaseModel, ValidationError

from cortex_memory.daemon.api.access import Reader, Reading
from cortex_memory.daemon.text.words import words
from cortex_memory.daemon.ui import charts
from cortex_memory.protocol.errors import CortexError, Invalid
from cortex_memory.protocol.memories import Kind
from cortex_memory.protocol.render import briefings, items
from cortex_memory.protocol.render.text import one_line, visible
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
# The side bar: each view's address, its name, and the key that follows `g`.
VIEWS = (
    ("activity", "Activity", "a"),
    ("search", "Search", "s"),
    ("map", "Map", "m"),
    ("board", "Board", "b"),
    ("decisions", "Decisions", "d"),
    ("inbox", "Inbox", "i"),
    ("conversations", "Conversations", "c"),
    ("health", "Health", "h"),
)


def marked(text: str, query: str) -> Markup:
    """`text`, escaped, with the words that start as one of the query's words highlighted."""
    starts = {
        word[: max(4, len(word) - 3)] for word in words(query)[:30] if len(word) > 2 or not word.isascii()
    }
    starts -= {"the", "and", "for", "why", "how", "was", "what", "does", "did"}
    if not starts:
        return escape(text)
    parts = re.split(rf"(?i)(?<![a-z])((?:{'|'.join(map(re.escape, starts))})[a-z]*)", text)
    return Markup().join(Markup("<mark>%s</mark>") % part if n % 2 else part for n, part in enumerate(parts))


def diff_class(line: str) -> str:
    kinds = {"diff ": "file", "+++": "quiet", "---": "quiet", "@@": "hunk", "+": "added", "-": "removed"}
    return next((kind for start, kind in kinds.items() if line.startswith(start)), "")


def _shown(value: object) -> object:
    """Whatever a template prints passes through here, before it is escaped."""
    if isinstance(value, Markup):
        return Markup(visible(str(value)))
    return visible(value) if isinstance(value, str) else value


_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_shown
)
_TEMPLATES.filters |= {
    "one_line": one_line,
    "marked": marked,
    "diff_class": diff_class,
    "set_aside": set_aside,
}
_TEMPLATES.globals |= {
    "views": VIEWS,
    "marks": items.marks,
    "masked": lambda memory: masked(masked_fields(vars(memory))),
    "point": items.point,
    "rest": items.rest,
    "byline": items.byline,
    "remark_line": briefings.remark_line,
    "kinds": get_args(Kind),
    "width": charts.WIDTH,
    "height": charts.HEIGHT,
}


def render(template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(values), status, HEADERS)


def refusal(error: CortexError) -> HTMLResponse:
    return render("plain", error.status, title=HTTPStatus(error.status).phrase, detail=str(error))


@dataclass(frozen=True)
class Visit:
    """One request for a view of a project."""

    reader: Reader
    asked: dict[str, str]  # the query string, without its empty values
    zone: tzinfo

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
        return render(template, 200, title=one_line(title, 240), view=view or template, **frame, **values)


async def _visit(request: Request, reader: Reading) -> Visit:
    try:
        zone: tzinfo = ZoneInfo(request.cookies.get("cortex_zone", "UTC"))
    except (KeyError, ValueError, OSError):
        zone = UTC
    return Visit(
        reader, cleaned({name: value for name, value in request.query_params.items() if value.strip()}), zone
    )


Visiting = Annotated[Visit, Depends(_visit)]
