"""The server's settings. Each is read from the environment as TEAMRECALL_<NAME>."""

from datetime import UTC, tzinfo
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from platformdirs import user_cache_path
from pydantic import AnyHttpUrl, Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from tzlocal import get_localzone

from teamrecall.runtime.environment import usable_cpus

NO_MODEL = "none"
DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"
DEFAULT_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_safe_url(url: str) -> bool:
    """Whether a secret may be sent there."""
    parts = urlsplit(url)
    return bool(
        parts.hostname and (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname)))
    )


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TEAMRECALL_", env_ignore_empty=True)

    memories_dir: Path = Path("memories")
    data_dir: Path = Path("data")
    cache_dir: Path = user_cache_path("teamrecall")
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    workers: int = Field(default=1, ge=1, le=64)
    database_url: str = Field(default="", repr=False)
    timezone: str = ""
    leads: str = ""
    source_url: str = ""
    embedder: str = DEFAULT_EMBEDDER
    reranker: str = DEFAULT_RERANKER
    device: str = "cpu"
    stale_days: int = Field(default=30, ge=1)
    query_days: int = Field(default=90, ge=0)
    git: Literal["off", "commit", "sync"] = "off"
    git_remote: str = Field(default="", repr=False)
    git_seconds: float = Field(default=10, gt=0)
    requests_per_minute: int = Field(default=30_000, ge=1)
    public_url: str = ""
    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: str = Field(default="", repr=False)
    oidc_domains: str = ""
    oidc_groups: str = ""
    oidc_admins: str = ""
    oauth_document_hosts: str = ""

    @field_validator("memories_dir", "data_dir", "cache_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @field_validator("database_url")
    @classmethod
    def _has_a_driver(cls, url: str) -> str:
        if url and not find_spec("psycopg"):
            raise ValueError("it needs the `postgresql` extra; run `pip install 'psycopg[binary]'`")
        return url

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return name and ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone; use a name such as Asia/Tokyo") from None

    @field_validator("public_url", "oidc_issuer")
    @classmethod
    def _https_or_loopback(cls, url: str) -> str:
        if url and not is_safe_url(url.strip()):
            raise ValueError(f"{url!r} must begin with https://, unless it is on loopback")
        return url.strip()

    @field_validator("public_url")
    @classmethod
    def _origin_alone(cls, url: str) -> str:
        if url and (AnyHttpUrl(url).path != "/" or set(url) & set("?#@")):
            raise ValueError("give a host and at most a port, such as https://memory.example.com")
        return url and str(AnyHttpUrl(url)).rstrip("/")

    @property
    def cores_of_a_worker(self) -> int:
        return max(1, usable_cpus() // self.workers)

    @property
    def index_dir(self) -> Path:
        return self.data_dir / "replica" if self.database_url else self.data_dir

    @property
    def store_dir(self) -> Path:
        """The folder that memories are read from. A replica's is only a copy."""
        return self.index_dir / "memories" if self.database_url else self.memories_dir

    def zone(self) -> tzinfo:
        try:
            return ZoneInfo(self.timezone) if self.timezone else get_localzone()
        except (ZoneInfoNotFoundError, ValueError):
            return UTC
