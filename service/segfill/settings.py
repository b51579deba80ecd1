"""Everything that an operator can configure. Each field is a `SEGFILL_*` variable."""

import ipaddress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    ByteSize,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from segfill.machine import memory_limit
from segfill.tables import Limits

_MEMORY = memory_limit()


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Source(BaseModel):
    """A warehouse query that clients may name but never see."""

    url: SecretStr
    query: str


class Settings(BaseSettings):
    """docs/configuration.md explains each field."""

    model_config = SettingsConfigDict(
        env_prefix="SEGFILL_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        nested_model_default_partial_update=True,
        hide_input_in_errors=True,
        frozen=True,
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    workers: NonNegativeInt = 1
    data_dir: Path = Path("segfill-data")
    database_url: SecretStr | None = None
    api_key: SecretStr | None = Field(None, min_length=16)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    limits: Limits = Limits(upload_bytes=min(Limits().upload_bytes, _MEMORY // 10))
    max_queued: PositiveInt = 1000
    cache_memory: ByteSize = ByteSize(min(512 * 2**20, _MEMORY // 8))
    heavy_memory: ByteSize = Field(ByteSize(min(2**30, _MEMORY // 4)), gt=0)
    heavy_wait_seconds: PositiveFloat = 20
    stall_seconds: PositiveFloat = 30

    fit_seconds: PositiveFloat = 3600
    fit_memory: ByteSize = ByteSize(_MEMORY * 0.8)
    fit_attempts: PositiveInt = 3
    recycle_fits: PositiveInt = 200
    recycle_memory: ByteSize = ByteSize(min(2 * 2**30, _MEMORY // 2))

    poll_seconds: PositiveFloat = 0.01
    heartbeat_seconds: PositiveFloat = 3
    history_seconds: PositiveFloat = 24 * 3600

    sources: dict[str, Source] = {}
    source_seconds: PositiveFloat = 600
    webhook_hosts: Annotated[list[str], NoDecode] = []
    webhook_retry_seconds: PositiveFloat = 5

    @field_validator("webhook_hosts", mode="before")
    @classmethod
    def _split_at_commas(cls, hosts: object) -> object:
        return hosts.lower().replace(",", " ").split() if isinstance(hosts, str) else hosts

    @property
    def dead_after_seconds(self) -> float:
        """How long a worker may be silent before its fit goes to another."""
        return 5 * self.heartbeat_seconds
