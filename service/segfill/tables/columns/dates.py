"""Dates as people write them: `2026-04-21`, `4/21/26 9:05 AM`, `21 Apr 2026`, `令和8年4月21日`."""

import re
from datetime import datetime, timedelta

from segfill_models.columns.spelling import fold

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_YEAR_BEFORE_ERA = {"昭和": 1925, "平成": 1988, "令和": 2018}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? +(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap])?(?:\.?m\.?)? ?(?:z|utc|gmt)?"
    r"(?:(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_SERIAL = re.compile(r"[2-6]\d{4}(\.\d+)?", re.ASCII)  # Excel's day numbers from 1954 to 2091
_CLOCK = re.compile(r"(-?)(\d\d|[1-9]\d{2,6}):([0-5]\d):([0-5]\d(?:\.\d{6})?)", re.ASCII)
_SERIAL_ZERO = datetime(1899, 12, 30)
_SPELLINGS = [
    re.compile(_WEEKDAY + date + _TIME, re.ASCII)
    for date in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<next>\d\d?)(?P=mark) ?{_YEAR}",
        rf"{_DAY}\.?[- /]?{_NAME},?[- /]?{_YEAR}",
        rf"{_NAME}[- ]{_DAY}(?:, ?|[- ]){_YEAR}",
        r"(?P<era>昭和|平成|令和)?(?P<year>\d{1,4}|元)年 ?(?P<month>\d\d?)月"
        r"(?: ?(?P<day>\d\d?)日)?(?: ?\(.\))?",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d?)",
        r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
        rf"{_NAME}[- ](?P<year>\d{{4}})",
    )
]


def parse_date(text: str, day_first: bool | None) -> datetime | None:
    """The one moment that a cell spells, if there is one. A time with an offset is given in UTC."""
    text = fold(text)
    if _SERIAL.fullmatch(text):
        return _SERIAL_ZERO + timedelta(seconds=round(float(text) * 86_400))
    match = next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)
    if match is None:
        return None
    parts = {name: part for name, part in match.groupdict().items() if part}
    if "first" not in parts:
        return _moment(parts)
    orders = {True: ("day", "month"), False: ("month", "day")}
    moments = {
        _moment(parts | dict(zip(order, (parts["first"], parts["next"]), strict=True)))
        for is_day_first, order in orders.items()
        if day_first in (is_day_first, None)
    } - {None}
    return moments.pop() if len(moments) == 1 else None


def _moment(parts: dict[str, str]) -> datetime | None:
    month = _MONTHS.get(parts["name"], 0) if "name" in parts else int(parts["month"])
    try:
        day = datetime(_year(parts), month, int(parts.get("day", 1)))
        return day + _time(parts) if "hour" in parts else day
    except (ValueError, OverflowError):
        return None


def is_date(text: str) -> bool:
    """Whether a cell spells a date in either order."""
    return bool(parse_date(text, day_first=False) or parse_date(text, day_first=True))


def _year(parts: dict[str, str]) -> int:
    year = 1 if parts["year"] == "元" else int(parts["year"])
    if "era" in parts:
        return _YEAR_BEFORE_ERA[parts["era"]] + year
    if len(parts["year"]) > 2:
        return year
    return year + (2000 if year < 50 else 1900)


def _time(parts: dict[str, str]) -> timedelta:
    hour, minute, second = int(parts["hour"]), int(parts["minute"]), float(parts.get("second", 0))
    if hour > 24 or minute > 59 or second >= 61:
        raise ValueError("not a time of day")
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    if zone := parts.get("zone"):
        hour -= int(zone)
        minute -= int(zone[0] + parts.get("zone_minute", "0"))
    return timedelta(hours=hour, minutes=minute, seconds=second)


def clock(duration: timedelta) -> str:
    """A duration as a spreadsheet shows it: `41:00:00`."""
    hours, rest = divmod(abs(duration), timedelta(hours=1))
    return f"{'-' * (duration < timedelta(0))}{hours:02}:{str(rest).partition(':')[2]}"


def parse_clock(text: str) -> timedelta | None:
    """Undoes `clock`."""
    if (parts := _CLOCK.fullmatch(text)) is None:
        return None
    size = timedelta(hours=int(parts[2]), minutes=int(parts[3]), seconds=float(parts[4]))
    return -size if parts[1] else size
