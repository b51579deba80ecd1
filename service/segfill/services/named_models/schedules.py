"""When a model refits by itself."""

import re
from datetime import UTC, datetime
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

from croniter import CroniterError, croniter
from pydantic import Field, field_validator, model_validator

from segfill.store.schema import now
from segfill_models.records import Record

_RANGE_OF_ONE = re.compile(r"\b0*(\w+)-0*\1\b(/\d+)?", re.IGNORECASE)


class Schedule(Record):
    """When to refit."""

    cron: str = Field(examples=["0 2 * * *"], max_length=200, pattern=r"^[\w@*,/?#() -]+$")
    """Minute, hour, day, month and weekday. A sixth field at the front gives seconds."""
    timezone: str = Field("UTC", examples=["Asia/Tokyo"])
    """The IANA time zone in which `cron` is read."""

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name != "UTC" and name not in available_timezones():
            raise ValueError("this is not an IANA time zone, such as Asia/Tokyo")
        return name

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        is_random = re.search(r"\bR\b", self.cron, re.IGNORECASE)  # It would move at every run.
        if is_random or not croniter.is_valid(self.cron, second_at_beginning=True):
            raise ValueError("`cron` must be an expression such as `0 2 * * *`")
        try:
            self.next_after(now())
        except CroniterError:
            raise ValueError("`cron` names a date that never comes") from None
        return self

    def next_after(self, moment: datetime) -> datetime:
        """The next run. When clocks go back, a repeated time of day counts only the first time."""
        zone = ZoneInfo(self.timezone)
        cron = _RANGE_OF_ONE.sub(r"\1", self.cron)  # croniter would take `2-2` for `*`.
        ticks = croniter(cron, moment.astimezone(zone), second_at_beginning=True)
        while True:
            tick = datetime.fromtimestamp(ticks.get_next(float), zone)
            if not tick.fold:
                return tick.astimezone(UTC)
