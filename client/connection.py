"""HTTP to one project on one daemon: its token, its errors, and the spooled writes that go first."""

import re
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import from_json, to_json, to_jsonable_python

from cortex_memory.home.settings import Settings, load_settings
from cortex_memory.home.spool import Spool
from cortex_memory.home.tokens import is_loopback, saved_token
from cortex_memory.protocol import limits
from cortex_memory.protocol.errors import (
    CortexError,
    Invalid,
    Unauthorized,
    Unavailable,
    from_problem,
)
from cortex_memory.protocol.wire import LOCAL_TIME, PROJECT_NAME, PROTOCOL, PROTOCOL_HEADER, explain

T = TypeVar("T")
_HEALTH_SECONDS = 5


def parse(model: type[T] | TypeAdapter[T], **fields: Any) -> T:
    """Check and redact a request on this side. A time with no offset is in this machine's zone."""
    adapter = model if isinstance(model, TypeAdapter) else TypeAdapter(model)
    try:
        return adapter.validate_python(fields, context=LOCAL_TIME)
    except ValidationError as error:
        raise Invalid(explain(error.errors())) from None


class Connection:
    """One project on one daemon. What is not given comes from the `CORTEX_` settings."""

    def __init__(
        self,
        project: str | None = None,
        *,
        server: str | None = None,
        token: str | None = None,
        settings: Settings | None = None,
        on_down: Callable[[Settings], object] | None = None,
    ) -> None:
        """`on_down` is called, and the call made again, if the daemon is away or too old for this client."""
        self.settings = settings or load_settings(server=server, token=token)
        self.project = project or self.settings.project or ""
        if not re.fullmatch(PROJECT_NAME, self.project):
            raise Invalid(
                f"{self.project!r} is not a project name. Run `cortex init`, or set CORTEX_PROJECT to "
                "a name of up to 100 letters, digits, dots, dashes and underscores."
            )
        self._on_down = on_down
        self._spool = Spool(self.settings.home, self.settings.server, self.project)
        self._http = connect(self.settings.server)
        self._silent_until = 0.0
        self.wait_at_most(60)

    def wait_at_most(self, seconds: float) -> None:
        """How long the daemon may stay silent before it counts as away."""
        self._http.timeout = httpx.Timeout(seconds, connect=3)

    def answers(self) -> bool:
        """Whether the daemon is there. A frozen one takes connections, so a call would wait a minute."""
        if time.monotonic() < self._silent_until:
            return False
        seconds = min(_HEALTH_SECONDS, self._http.timeout.read or _HEALTH_SECONDS)
        try:
            self._send("GET", "/health", timeout=seconds).read()
        except httpx.TimeoutException:
            self._silent_until = time.monotonic() + seconds  # a command that asks twice waits once
            return False
        except (httpx.TransportError, Unavailable):
            return False
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def get(self, route: str, reply: type[T], **params: Any) -> T:
        return TypeAdapter(reply).validate_json(self.request("GET", route, params=params).content)

    def post(self, route: str, body: BaseModel | dict[str, Any], reply: type[T], **options: Any) -> T:
        return TypeAdapter(reply).validate_json(self.send(route, body, **options).content)

    def send(self, route: str, body: BaseModel | dict[str, Any], **options: Any) -> httpx.Response:
        return self.request("POST", route, content=_json(body), **options)

    def request(self, method: str, route: str, **options: Any) -> httpx.Response:
        with self.stream(method, route, **options) as response:
            response.read()
        return response

    @contextmanager
    def stream(self, method: str, route: str, **options: Any) -> Iterator[httpx.Response]:
        """Call a route of the project or, if it starts with /v1/, of the daemon. Spooled writes go first."""
        try:
            self._deliver_spool()
            response = self._send(method, route, **options)
            try:
                yield response
            finally:
                response.close()
        except httpx.TransportError as error:
            raise Unavailable(
                f"No answer from Cortex at {self.settings.server} ({error or type(error).__name__}). "
                "Run `cortex start`, or check CORTEX_SERVER."
            ) from None

    def _deliver_spool(self) -> None:
        def post(route: str, body: dict[str, Any]) -> Any:
            return from_json(self._send("POST", route, content=_json(body)).read())

        try:
            self._spool.drain(post)
        except Unavailable:
            raise
        except CortexError:  # a token that may only read: the writes wait
            return

    def _send(
        self,
        method: str,
        route: str,
        *,
        content: bytes | None = None,
        media: str = "application/json",
        params: dict[str, Any] | None = None,
        timeout: Any = httpx.USE_CLIENT_DEFAULT,
    ) -> httpx.Response:
        def attempt() -> httpx.Response:
            # Read each time: a daemon that has just started has only now written its token.
            token = self.settings.token or saved_token(self.settings.home, self.settings.server)
            if token and not re.fullmatch(r"[ -~]*", token.strip()):
                raise Unauthorized("The token holds a line break or is not ASCII. Check CORTEX_TOKEN.")
            headers = {"Content-Type": media, PROTOCOL_HEADER: str(PROTOCOL)}
            if token:
                headers["Authorization"] = f"Bearer {token.strip()}"
            request = self._http.build_request(
                method, path, content=content, params=given, headers=headers, timeout=timeout
            )
            return self._http.send(request, stream=True)

        path = route if route.startswith(("/v1/", "/health")) else f"/v1/projects/{self.project}{route}"
        given = {name: to_jsonable_python(v) for name, v in (params or {}).items() if v is not None}
        try:
            response = attempt()
        except httpx.ConnectError:
            if not self._on_down:
                raise
            self._on_down(self.settings)
            response = attempt()
        if self._on_down and PROTOCOL_HEADER in response.headers:
            response.close()
            self._on_down(self.settings)
            response = attempt()
        if not response.is_success:
            raise _failure(response)
        return response


def segment(text: str) -> str:
    """Text as one segment of a route."""
    limits.require_within(limits.size(text), limits.NAME_BYTES, "An id or name", "Use the id of a hit.")
    if not text.strip(". ") or "/" in text:
        raise Invalid(f"{text!r} is not an id. Search for the memory, and use the id of a hit.")
    return quote(text, safe="", errors="replace")


def connect(server: str) -> httpx.Client:
    # Loading the certificate store takes longer than a search, so plain HTTP gets an empty one.
    verify = True if server.startswith("https:") else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx.Client(base_url=server, trust_env=not is_loopback(server), verify=verify)


def _json(body: BaseModel | dict[str, Any]) -> bytes:
    return body.model_dump_json(exclude_unset=True).encode() if isinstance(body, BaseModel) else to_json(body)


def _failure(response: httpx.Response) -> CortexError:
    response.read()
    if response.headers.get("content-type") == "application/problem+json":
        problem = response.json()
        return from_problem(problem.get("code", ""), problem.get("detail", ""))
    return Unavailable(
        f"{response.url.netloc.decode()} answered {response.status_code}, and not as Cortex does. "
        "Check CORTEX_SERVER, and any proxy in between."
    )
