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

    home: Path = Field(default_factory=default_home)
    cache: Path = Field(default_factory=default_cache)
    server: str = DEFAULT_SERVER
    listen: str | None = None
    allowed_hosts: str | None = None
    token: str | None = Field(default=None, repr=False)
    project: str | None = None
    dsn: str | None = Field(default=None, repr=False)
    redis: str | None = Field(default=None, repr=False)
    ollama: str | None = None
    embed_model: str | None = None
    rerank_model: str | None = None
    llm_url: str | None = None
    llm_model: str | None = None
    llm_key: str | None = Field(default=None, repr=False)
    llm_daily_tokens: int = Field(default=200_000, ge=0, lt=2**62)
    mcp_http_port: int = Field(default=9000, ge=1, le=65535)
    mcp_token: str | None = Field(default=None, repr=False)
    tools: str = ""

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
