"""One date, time of day or zone as people write it, and the order of day and month in a whole file."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from foretape.core.errors import InputError, suggestion
from foretape.data.clock import HOUR, MINUTE, SECOND
from foretape.data.names import words

MONTH_NAMES = (
    "january januar janner janvier enero janeiro gennaio januari styczen stycznia ocak январь января",
    "february februar fevrier febrero fevereiro febbraio februari luty lutego subat февраль февраля",
    "march marz maerz mrz mars marzo marco maart mrt marzec marca mart maret март марта",
    "april avril abril aprile kwiecien kwietnia nisan апрель апреля",
    "may mai mayo maio maggio mei maj maja mayis май мая",
    "june juni juin junio junho giugno czerwiec czerwca haziran июнь июня",
    "july juli juillet julio julho luglio lipiec lipca temmuz июль июля",
    "august aout agosto augustus augusti sierpien sierpnia agustos август августа",
    "september septembre septiembre setembro settembre wrzesien wrzesnia eylul сентябрь сентября",
    "october oktober octobre octubre outubro ottobre pazdziernik pazdziernika ekim октябрь октября",
    "november novembre noviembre novembro listopad listopada kasim ноябрь ноября",
    "december dezember decembre diciembre dezembro dicembre grudzien grudnia aralik desember декабрь декабря",
)
MONTHS = {
    word[:size]: number
    for number, names in enumerate(MONTH_NAMES, 1)
    for name in names.split()
    for word in words(name)
    for size in range(3, len(word) + 1)
    if word[:size] != "jui"
}
_IDLE = (
    "st nd rd th er de of m t 年 月 日 년 월 일 г mon monday tue tues tuesday wed wednesday thu thur thurs thursday fri"
)
IDLE_WORDS = frozenset(words(f"{_IDLE} friday sat saturday sun sunday mo di mi do fr sa so 火 水 木 金 土"))
IDLE_WORDS |= {"at", "um", *(f"{week}{day}" for week in ("", "周", "星期") for day in "一二三四五六日")}
ERAS = {"s": 1925, "h": 1988, "r": 2018, "昭和": 1925, "平成": 1988, "令和": 2018}  # Japan's
TAIWAN_ERA, THAI_ERA = 1911, -543
ZONES = {
    "UTC": "z utc gmt",
    "America/New_York": "et est edt",
    "America/Chicago": "ct cdt",
    "America/Los_Angeles": "pt pst pdt",
    "Europe/Berlin": "cet cest mez mesz",
    "Europe/London": "bst",
    "Asia/Tokyo": "jst",
    "Asia/Hong_Kong": "hkt",
}
ZONE_OF = {short: zone for zone, shorts in ZONES.items() for short in shorts.split()}
# Valid for both Python and Arrow's RE2.
STAMP = r"^(?P<day>.*?)[T\s,_;-]*(?P<clock>(?:[0-9]{1,2}[:h][0-9]{2}|\b[0-9]{1,2}[- ]?[AaPp][Mm]\b|\b[0-9]{6}$).*)?$"
COMPACT_STAMP = r"^(?P<day>[0-9]{8})[T\s,_;-]*(?P<clock>.*)$"
# Rarer spellings, and how each is put as a date and then a time.
RESPELLINGS = {
    r"^(.*) ([0-9]{1,2}:[0-9:.]+(?: [A-Z]{3,4}| [-+][0-9]{4})?) ([0-9]{4})$": r"\1 \3 \2",  # Mar 14 13:30:00 2024
    r"^([0-9]{1,2}:[0-9:.]+(?: ?[AaPp][Mm])?),? ([0-9A-Za-z]+[-/. ].*[0-9])$": r"\2 \1",  # 13:30 14/03/2024
    r"^(\S{8,10}) ([0-9]{1,2})\.([0-9]{2})\.([0-9]{2})$": r"\1 \2:\3:\4",
    r"^(\S{8,10}) ([0-9]{1,2})\.([0-9]{2})$": r"\1 \2:\3",
    r"^([0-9.]{10})D": r"\1 ",
    r"^([0-9-]{10})[T_ ]([0-9]{2})-([0-9]{2})-([0-9]{2})$": r"\1 \2:\3:\4",
    r"([0-9]{4}) \([A-Za-z0-9]{2,4}\)$": r"\1",  # Apr 05, 2024 (Mar)
    r"( [AP]M)([A-Z]{2,3})$": r"\1 \2",
    r"([0-9]{1,2})[时時]([0-9]{2})分$": r"\1:\2",
    r"(?:오전|上午|午前) ?([0-9:]+)$": r"\1 AM",
    r"(?:오후|下午|午後) ?([0-9:]+)$": r"\1 PM",
}
_RESPELLED = [re.compile(pattern) for pattern in RESPELLINGS]
_CLOCK = re.compile(
    r"(?:(\d\d?)[:h.](\d\d)(?:[:.](\d\d)(?:[.,:](\d+))?)?|(\d\d)(\d\d)(?:(\d\d)[. ]?(\d+)?)?|(\d\d?)(?=[- ]?[ap]\.?m))"
    r"[- ]?(?:([ap])\.?m\b\.?)?\s*(?:(?:gmt|utc)?\s*([-+])(\d\d?):?(\d\d)?(?:\s*[a-z(\[].*)?|([a-z][\w/+-]*))?",
    re.IGNORECASE | re.ASCII,
)
TAIWAN_DAY = re.compile(r"[01][0-9]{2}[/年][0-9]{2}[/月][0-9]{2}日?$")
EPOCH = date(1970, 1, 1).toordinal()
CENTURY_TURN = 50  # two-digit years below this are of the 2000s
NO_DAY = np.iinfo(np.int64).min


class Day(NamedTuple):
    """A date's three numbers as written, and the orders in which they might be meant."""

    numbers: tuple[int, int, int]
    orders: tuple[str, ...]

    def number(self, order: str | None) -> int:
        """Days after the epoch, or NO_DAY. `order` applies only where the spelling leaves a choice."""
        order = self.orders[0] if len(self.orders) == 1 or order is None else order
        year, month, day = (self.numbers[order.index(part)] for part in "ymd")
        if year < 100:
            year += 2000 if year < CENTURY_TURN else 1900
        elif 2480 < year < 2620:
            year += THAI_ERA
        try:
            return date(year, month, day).toordinal() - EPOCH if order in self.orders else NO_DAY
        except ValueError:
            return NO_DAY


class TimeOfDay(NamedTuple):
    micros: int
    zone: int | str | None  # an offset in microseconds, or a zone's name


def zone_in(label: str) -> str | None:
    """The zone that a column's name gives, as `Gmt time` and `Time (ET)` do. `GMT+2` is not taken for GMT."""
    zones = [ZONE_OF[word] for word in words(label) if word in ZONE_OF and word != "z"]
    return zones[0] if zones and not re.search(r"\d", label) else None


def zone_named(text: str) -> str | None:
    """The zone that a file's own words give: `Australia/Sydney` anywhere, or `Time zone: ET`."""
    for name in re.findall(r"\b(?:Africa|America|Asia|Australia|Europe|Pacific|US)/[A-Z][\w/]+", text):
        with suppress(InputError):
            return known_zone(name)
    short = re.search(r"(?i)time[ _]?zone\W+([a-z]+)\b(?! ?[-+]\d)", text)
    return ZONE_OF.get(short[1].lower()) if short else None


def respellings(*texts: str) -> list[str]:
    return [found.pattern for found in _RESPELLED if any(found.search(text[:100]) for text in texts)]


@lru_cache(maxsize=4096)
def split_stamp(text: str) -> tuple[str, str]:
    """The date, and the time of day with its zone."""
    for pattern in respellings(text):
        text = re.sub(pattern, RESPELLINGS[pattern], text)
    found = re.match(COMPACT_STAMP, text) or re.match(STAMP, text[:100], re.DOTALL)
    return (found["day"], found["clock"] or "") if found else (text, "")


@lru_cache(maxsize=65536)
def parse_day(text: str) -> Day | None:
    """None if the text is not shaped like a date. A month, quarter or year alone means its first day."""
    if len(text) > 60:
        return None
    if found := re.fullmatch(r"(\d{4})([-/.]?)(\d\d)\2(\d\d)", text, re.ASCII):
        return Day((int(found[1]), int(found[3]), int(found[4])), ("ymd",))
    tokens = [t for t in re.findall(r"[0-9]+|[^0-9 ]+", " ".join(words(text))) if t not in IDLE_WORDS]
    digits = [token for token in tokens if token.isascii() and token.isdigit()]
    names = [token for token in tokens if token not in digits]
    numbers, sizes = [int(token) for token in digits], [len(token) for token in digits]
    if len(digits) == 3 and tokens[0] in ERAS and len(names) == 1 and max(sizes) < 3:
        return Day((ERAS[tokens[0]] + numbers[0], numbers[1], numbers[2]), ("ymd",))
    if TAIWAN_DAY.match(text):
        return Day((TAIWAN_ERA + numbers[0], numbers[1], numbers[2]), ("ymd",))
    if any(size not in (1, 2, 4) for size in sizes) or sizes.count(4) > 1 or len(names) > 1 or not digits:
        return None
    if names == ["q"] and sorted(sizes) == [1, 4]:
        return Day((max(numbers), 3 * min(numbers) - 2, 1), ("ymd",))
    if names:
        if names[0] not in MONTHS or len(digits) > 2 or max(sizes) < 2:
            return None
        year, day = (numbers[0], 1) if len(digits) == 1 else numbers if sizes[0] == 4 else numbers[::-1]
        return Day((year, MONTHS[names[0]], day), ("ymd",))
    if len(digits) == 2 and 4 in sizes and not re.search(r"\d[., ]\d|^[-+]", text):
        return Day((max(numbers), min(numbers), 1), ("ymd",))
    if len(digits) != 3 or sizes[1] == 4 or (sizes[0] < 4 and sizes[2] < 2) or re.search(r"\d,\d|:", text):
        return None
    orders = ("ymd",) if sizes[0] == 4 else ("dmy", "mdy") if sizes[2] == 4 else ("dmy", "mdy", "ymd")
    return Day((numbers[0], numbers[1], numbers[2]), orders)


def parse_clock(text: str) -> TimeOfDay | None:
    """None if the text is not a time of day. No text means midnight."""
    if not text:
        return TimeOfDay(0, None)
    if not (found := _CLOCK.fullmatch(text)):
        return None
    *parts, bare_hour, half, sign, zone_hours, zone_minutes, name = found.groups()
    hours, minutes, seconds, fraction = parts[:4] if parts[0] else parts[4:]
    hour, minute, second = int(hours or bare_hour), int(minutes or 0), int(seconds or 0)
    if hour > (12 if half else 24) or minute > 59 or second > 60 or int(zone_hours or 0) > 18:
        return None
    if half:
        hour = hour % 12 + 12 * (half.lower() == "p")
    micros = hour * HOUR + minute * MINUTE + second * SECOND + int((fraction or "")[:6].ljust(6, "0"))
    if sign:
        return TimeOfDay(micros, int(f"{sign}1") * (int(zone_hours) * HOUR + int(zone_minutes or 0) * MINUTE))
    # Other short names, such as CST and IST, mean several zones: such times stay as written.
    return TimeOfDay(micros, name and (name if "/" in name else ZONE_OF.get(name.lower())))


def date_orders(days: Sequence[Day | None], dotted: bool) -> list[str]:
    """The orders that fit a file's distinct dates, given in file order. More than one: the file cannot settle it."""
    open_days = [day for day in days if day and len(day.orders) > 1]
    if not open_days:
        return []
    readings = {order: np.array([day.number(order) for day in open_days]) for order in open_days[0].orders}
    wrong = {order: np.count_nonzero(numbers == NO_DAY) for order, numbers in readings.items()}
    orders = [order for order in readings if wrong[order] == min(wrong.values())]
    if min(wrong.values()):
        return orders[:1]
    if "ymd" in orders[1:]:  # a two-digit year comes last, unless the dates lie closer together with it first
        spans = {order: np.ptp(readings[order]) for order in orders}
        orders = ["ymd"] if all(spans["ymd"] * 2 < spans[order] for order in orders[:-1]) else orders[:-1]
    if len(orders) == 1 or (dotted and "dmy" in orders) or np.array_equal(readings[orders[0]], readings[orders[1]]):
        return orders[:1]
    gaps = {order: np.diff(readings[order]) for order in orders}
    if len(open_days) >= 6:
        in_order = [order for order in orders if (gaps[order] > 0).all() or (gaps[order] < 0).all()]
        # Monthly bars over a year's end, which the other order would make a few days in each January.
        unevenness = {order: np.abs(gaps[order]).max() / max(1, np.median(np.abs(gaps[order]))) for order in in_order}
        even = [order for order in in_order if unevenness[order] < 1.5 and max(unevenness.values()) > 30]
        return even or in_order or orders
    return orders


def are_half_swapped(days: Sequence[Day | None], order: str | None) -> bool:
    """Whether the dates are out of order, and would be in order with day and month swapped in those that are ISO."""
    known = [day for day in days if day]
    if len({len(day.orders) > 1 for day in known}) < 2:
        return False
    swapped = [day if len(day.orders) > 1 else Day(day.numbers, ("ydm",)) for day in known]
    steps = (np.diff([day.number(order) for day in reading]) for reading in (known, swapped))
    as_written, otherwise = (abs(np.sign(step).sum()) == len(step) for step in steps)
    return bool(otherwise and not as_written and all(day.number(order) != NO_DAY for day in swapped) and len(known) > 5)


@lru_cache(maxsize=64)
def known_zone(name: str) -> str:
    """A zone's name, as pandas spells it."""
    try:
        return str(pd.DatetimeIndex([], tz=name).tz)
    except LookupError, ValueError, TypeError, OSError:
        from zoneinfo import available_timezones

        zones = {zone.lower(): zone for zone in sorted(available_timezones())}
        if str(name).lower() in zones:
            return zones[name.lower()]
        hint = suggestion(str(name), zones.values())
        raise InputError(f"There is no time zone {name!r}; name one like America/New_York. {hint}") from None
