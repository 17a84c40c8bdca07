"""Settings: a flag, then the environment, then the user's config file, then the default."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import tomlkit
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict
from tomlkit.exceptions import TOMLKitError

from cortex_memory.home.folders import default_cache, default_home, write_private
from cortex_memory.home.tokens import DEFAULT_SERVER, LOOPBACK_NAMES
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.wire import explain


class Settings(BaseSettings):
    """Each field is also the variable `CORTEX_<FIELD>`. Build one with `load_settings`."""

    model_config = SettingsConfigDict(env_prefix="CORTEX_", env_ignore_empty=True, frozen=True)

    # The descriptions become docs/reference/settings.md. `repr=False` marks what may hold a secret.
    home: Path = Field(
        default_factory=default_home,
        description="The store, token, config file, logs, backups and spool. "
        "Default: `cortex-memory` in the user's data folder (`~/.local/share`); as root, `/var/lib/cortex`.",
    )
    cache: Path = Field(
        default_factory=default_cache,
        description="Postgres programs and models, which homes may share. "
        "Default: `cortex-memory-cache` in the user's data folder; as root, `/var/cache/cortex`.",
    )
    server: str = Field(
        default=DEFAULT_SERVER,
        description="Where clients call. For a loopback address they start the daemon, and use no proxy.",
    )
    listen: str | None = Field(
        default=None,
        description="The daemon's `HOST:PORT`. Default: that of `CORTEX_SERVER` if it is loopback, "
        "else `127.0.0.1:8742`.",
    )
    allowed_hosts: str | None = Field(
        default=None, description="Host names to accept beside loopback's, between commas."
    )
    token: str | None = Field(
        default=None,
        repr=False,
        description="The bearer token that a client sends, and that a daemon takes as its owner's. "
        "Default: generated, in `CORTEX_HOME/token`.",
    )
    project: str | None = Field(default=None, description="The project. Default: the one in `.cortex.yml`.")
    dsn: str | None = Field(
        default=None,
        repr=False,
        description="Your own Postgres: `postgresql://USER:PASSWORD@HOST/DATABASE`. Default: embedded.",
    )
    redis: str | None = Field(default=None, repr=False, description="A Redis URL to publish events to.")
    ollama: str | None = Field(
        default=None, description="An Ollama URL to embed with, in place of fastembed."
    )
    embed_model: str | None = Field(
        default=None,
        description="A model's name, a folder, or `none` for keyword search alone. "
        "Default: `Xenova/all-MiniLM-L6-v2`; with Ollama, `nomic-embed-text`.",
    )
    rerank_model: str | None = Field(default=None, description="A cross-encoder that reorders the best hits.")
    llm_url: str | None = Field(
        default=None, description="An OpenAI-compatible chat server, for facts, `ask` and the local agent."
    )
    llm_model: str | None = Field(default=None, description="The model's name on that server.")
    llm_key: str | None = Field(default=None, repr=False, description="That server's API key.")
    llm_window: int = Field(
        default=8000, ge=4000, description="That model's context in tokens, for the local agent."
    )
    llm_daily_tokens: int = Field(
        default=200_000,
        ge=0,
        lt=2**62,
        description="What the daemons of one database may spend on that model in a day (UTC).",
    )
    discord_token: str | None = Field(
        default=None, repr=False, description="The bot's token, for `cortex agent --discord`."
    )
    discord_users: str | int | list[str | int] = Field(
        default="", description="The ids of the Discord users whom that bot obeys, between commas."
    )
    mcp_http_port: int = Field(default=9000, ge=1, le=65535, description="The port of `cortex mcp --http`.")
    mcp_token: str | None = Field(
        default=None,
        repr=False,
        description="The token that `cortex mcp --http` asks for. Default: the daemon's.",
    )
    tools: str = Field(default="", description="Further groups of MCP tools, between commas.")

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, init_settings: Any, *_: Any, **__: Any) -> Any:
        return (init_settings,)  # `load_settings` layers the sources

    @field_validator("home", "cache")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @field_validator("server", "ollama", "llm_url")
    @classmethod
    def _http_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError(f"give a URL such as {DEFAULT_SERVER}")
        return url.rstrip("/")

    @property
    def host_names(self) -> set[str]:
        """The names that a Host or Origin header may carry."""
        named = (self.allowed_hosts or "").lower().replace(",", " ").split()
        return {*LOOPBACK_NAMES, *(urlsplit(f"//{name}").hostname or name for name in named)}


def load_settings(**flags: Any) -> Settings:
    # Claude Code passes an unset ${VARIABLE} on as that literal text.
    environment = {k: v for k, v in EnvSettingsSource(Settings)().items() if not str(v).startswith("${")}
    given = environment | {name: value for name, value in flags.items() if value is not None}
    path = config_path(Path(given.get("home") or default_home()).expanduser())
    saved = {name.lower(): value for name, value in _read_config(path).unwrap().items()}
    try:
        return Settings(**(saved | given))
    except ValidationError as error:
        raise Invalid(f"{explain(error.errors())} Check the CORTEX_ variables and {path}.") from None


def config_path(home: Path) -> Path:
    return home / "config.toml"


def save_config(settings: Settings, **values: Any) -> None:
    """Set values in the user's config file, keeping the rest of it. None removes one."""
    document = _read_config(config_path(settings.home))
    for name, value in values.items():
        if value is None:
            document.pop(name, None)
        else:
            document[name] = value
    write_private(config_path(settings.home), document.as_string())


def _read_config(path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
    except (TOMLKitError, UnicodeDecodeError) as error:
        raise Invalid(f"{path} is not TOML in UTF-8: {error}. Correct it or remove it.") from None
