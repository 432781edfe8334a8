"""The ways in which a file's name may give a date or a time of day."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

_SMALL = r"(?:\d\d|(?<!\d)\d(?!\d))"
_YEAR, _SHORT_YEAR = r"(?P<year>(?:19|20)\d\d)", r"(?P<year>\d\d)"
_MONTH = rf"(?P<month>{_SMALL}|(?:{'|'.join(MONTHS)})[a-z]*)"
_DAY = rf"(?P<day>{_SMALL})"
_MINUTE = rf"(?P<hour>{_SMALL})(?P<colon>[-_:.h]?)(?P<minute>\d\d)"
_SECOND = rf"{_MINUTE}(?:(?P=colon)|(?<=h\d\d)m)(?P<second>\d\d)s?"
_FRACTION = r"[-_.,]?(?P<fraction>(?<=[.,])\d+|\d{3}|\d{6})"
_HALF = r"(?:[\s_]?(?P<half>[ap])m(?![a-z]))?"
# With the most detail first. Two numbers such as 01_02 may as well be a frame and a channel.
_CLOCKS = [_SECOND + _FRACTION + _HALF, _SECOND + _HALF, rf"(?!\d\d?_){_MINUTE}{_HALF}"]


def _patterns(*forms: str) -> list[re.Pattern[str]]:
    return [re.compile(rf"(?<!\d){form}(?!\d)", re.IGNORECASE) for form in forms]


def _dates(year: str, between: str) -> list[list[re.Pattern[str]]]:
    """For each order of year, month and day, its forms with a time and without."""
    orders = [(year, _MONTH, _DAY), (_DAY, _MONTH, year), (_MONTH, _DAY, year)]
    dates = [between.join(order) for order in orders]
    return [
        _patterns(*(rf"{date}(?:[-_./ T]{{0,2}}| at ){clock}" for clock in _CLOCKS), date)
        for date in dates
    ]


CLEAR = [
    *_dates(_YEAR, r"(?:[-_./ ]|, )?"),
    *_dates(_SHORT_YEAR, r"(?:[-.]|(?=[a-z])|(?<=[a-z]))"),
    _patterns(*(rf"(?=\d\d?[-:.h]){clock}" for clock in _CLOCKS[:2])),
    _patterns(r"(?P<epoch>1\d{9})[-_](?P<fraction>\d{3}|\d{6}|\d{9})"),
]
"""Families of forms that can hardly be anything else. A family has the most detail first."""

DOUBTFUL = [
    *(form for family in _dates(_SHORT_YEAR, "_?") for form in family),
    *_patterns(*_CLOCKS, rf"{_YEAR}[-_.]?{_MONTH}", rf"{_YEAR}[-_.]?(?P<yearday>\d{{3}})"),
    *_patterns(rf"{_MONTH}[-_. ]?{_YEAR}"),
]
"""Forms that may as well be counters, such as 120059 or 202312."""

PER_SECOND = 10**9
PER_DAY = 86_400 * PER_SECOND


def moment(match: re.Match[str]) -> int:
    """Nanoseconds since 1970, or since midnight. Raises `ValueError` if there is no such time."""
    parts = {name: text.lower() for name, text in match.groupdict().items() if text}
    month = parts.get("month", "1")
    year, hour = int(parts.get("year", 1970)), int(parts.get("hour", 0))
    stated = datetime(
        year if year > 99 else datetime.strptime(f"{year:02}", "%y").year,
        int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1,
        int(parts.get("day", 1)),
        hour % 12 + 12 * (parts["half"] == "p") if "half" in parts else hour,
        int(parts.get("minute", 0)),
        int(parts.get("second", 0)),
    )
    if not 1 <= (yearday := int(parts.get("yearday", 1))) <= 366:
        raise ValueError(yearday)
    seconds = (stated + timedelta(yearday - 1) - datetime(1970, 1, 1)) // timedelta(seconds=1)
    fraction = int(parts.get("fraction", "").ljust(9, "0")[:9])
    return (seconds + int(parts.get("epoch", 0))) * PER_SECOND + fraction
