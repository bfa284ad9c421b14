"""A file's time columns, as microseconds. Each distinct date and time of day is parsed once."""

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.data import dates
from foretape.data.clock import DAY, HOUR, MINUTE, SECOND
from foretape.data.dates import known_zone
from foretape.data.names import folded, role_of
from foretape.io.readers.numbers import IS_PADDED, is_text, parse_numbers, tidy_text
from foretape.io.readers.table import RawTable, shown

NO_TIME = np.iinfo(np.int64).min
FIRST_TIME, LAST_TIME = (np.datetime64(day, "us").astype(np.int64) for day in ("1000-01-01", "3000-01-01"))
EXCEL_EPOCH = 25_569  # the serial number of 1970-01-01
COUNTING_NAMES = ("", "time", "ds", "t", "period", "day", "timestamp", "week", "month", "hour", "step", "index")
MONTH_AND_NUMBER = re.compile(r"\D+\d\d\D*$|\d\d\D+$").match
COMPACT = ("yyyymm", "yyyymmdd", "yyyymmddhh", "yyyymmddhhmm", "yyyymmddhhmmss", "yyyymmddhhmmssfff")


class Stamps(NamedTuple):
    micros: Array  # NO_TIME where unreadable
    spelling: str  # a date order, or what a number counts
    zone: str | None = None
    in_utc: bool = False  # else on the wall clock
    offsets: Array | None = None  # as written, for each row

    def take(self, rows: Array) -> Stamps:
        return self._replace(micros=self.micros[rows], offsets=None if self.offsets is None else self.offsets[rows])


def read_stamps(table: RawTable, columns: tuple[int, ...], spelling: str | None) -> Stamps:
    """From one column; from a date and a time of day; or from a year, a month and so on down to seconds."""
    first, *rest = columns
    if table.kinds[first] == "number":
        numbers = parse_numbers(table.columns[first], ".")[0]
        if rest and np.nanmax(numbers, initial=0) < 3000:
            for column in rest:
                numbers = 100 * numbers + _part_of_date(table, column)
            return _from_numbers(numbers, COMPACT[len(rest) - 1])
        order = spelling if spelling and len(spelling) == 3 else None
        if order or not spelling:
            is_padded = IS_PADDED(str(table.columns[first][0].as_py()))
            spelling = None if is_padded else number_spelling(numbers, table.labels[first])
        if spelling:
            stamps = _from_numbers(numbers, spelling)
        elif (text := _with_slashes(numbers)) is not None:
            stamps = _from_text(text, order, table.source)
        else:
            way_out = "which is no date or bar number. Name the time column with --time."
            raise table.refusal(int(np.argmax(np.isfinite(numbers))), first, way_out)
    elif is_text(table.columns[first]):
        stamps = _from_text(tidy_text(table.columns[first]).fill_null(""), spelling, table.source)
    else:
        stamps = _from_typed(table.columns[first])
    stamps = _with_clock(stamps, table, rest[0]) if rest else stamps
    if stamps.offsets is not None or stamps.spelling == "count":
        return stamps
    if stamps.in_utc:
        return stamps._replace(zone=(stamps.zone == "UTC" and _files_zone(table)) or stamps.zone)
    labels = " ".join(table.labels[column] for column in columns)
    return stamps._replace(zone=stamps.zone or dates.zone_in(labels) or _files_zone(table))


def _files_zone(table: RawTable) -> str | None:
    """The one that is named above the header, or all the way down a column."""
    for label, column in zip(table.labels[:50], table.columns, strict=False):
        if folded(label) in ("timezone", "tz") and not table.typed and len(zones := pc.unique(column)) == 1:
            return dates.zone_named(f"time zone {zones[0]}")
    return dates.zone_named(table.preamble)


def _part_of_date(table: RawTable, column: int) -> Array:
    if table.kinds[column] == "number":
        return parse_numbers(table.columns[column], ".")[0]
    texts, index = _distinct(tidy_text(table.columns[column]).fill_null(""))
    return np.asarray(np.array([dates.MONTHS.get(folded(text), np.nan) for text in texts])[index])


def _with_slashes(numbers: Array) -> Any:
    """Dates such as 240314 or 14032024 as text, whose order is then found as any other's; None if they are not."""
    distinct, index = np.unique(numbers, return_inverse=True)
    if not 10_000 < (high := np.nanmax(distinct, initial=0)) < 1e8 or np.nansum(distinct % 1):
        return None
    digits = [f"{number:0{6 if high < 1e6 else 8}.0f}" for number in distinct.tolist()]
    return pa.array(["" if "nan" in text else f"{text[:2]}/{text[2:4]}/{text[4:]}" for text in digits]).take(index)


def number_spelling(numbers: Array, label: str) -> str | None:
    """What a column of numbers counts, if it can be times at all."""
    numbers = numbers[:: 1 + len(numbers) // 100_000]
    numbers = numbers[np.isfinite(numbers)]
    if not len(numbers):
        return None
    low, high, whole = numbers.min(), np.abs(numbers).max(), not (numbers % 1).any()
    may_count = folded(label) in COUNTING_NAMES and not (label.isupper() and 1800 <= low <= high <= 2100)  # OECD's TIME
    middle = np.median(numbers) if whole else 0
    for spelling in COMPACT:
        if 0.15 <= middle / 10 ** len(spelling) < 0.23:
            unreadable = np.mean(_from_numbers(numbers, spelling).micros == NO_TIME)
            # Unix seconds have ten digits too, and a few of them may read as hours by chance.
            if unreadable < 0.1 and (spelling != "yyyymmddhh" or (len(numbers) > 5 and not unreadable)):
                return spelling
    if 1000 <= low <= high < 3000 and role_of(label) == "time" and set((numbers % 1 * 100).round(6)) <= {*range(1, 13)}:
        return "year.month"
    if 1e8 <= high < 8e18:
        return "epoch"
    is_unbroken = whole and np.ptp(numbers) < len(numbers)
    if high < 80_000 and ((low >= 20_000 and not (is_unbroken and may_count)) or (low > 3000 and not may_count)):
        return "serial"
    if whole and low >= 1000 and high < 3000 and not may_count:
        return "year"
    return "count" if whole and may_count and high < 1e8 else None


def _from_numbers(numbers: Array, spelling: str) -> Stamps:
    if spelling == "year.month":  # so October is 1950.1
        return _from_numbers(np.round(100 * numbers), "yyyymm")._replace(spelling=spelling)
    valid = np.abs(numbers) < 8e18
    numbers = np.where(valid, numbers, 0)
    if spelling == "count":
        return Stamps(np.where(valid, numbers.astype(np.int64), NO_TIME), spelling)
    if spelling == "epoch":
        # Row by row where that is safe, since vendors have changed the unit part-way through a file.
        sizes = numbers if numbers[valid].min(initial=1e9) > 9e8 else np.abs(numbers).max(initial=0)
        micros = np.round(numbers * 1e3 ** (2 - np.searchsorted([1e11, 1e14, 1e17], sizes)))
    elif spelling == "serial":
        micros = np.round((numbers - EXCEL_EPOCH) * 86_400, 2) * SECOND
    else:
        digits = len(spelling)  # "year" has four too
        first_day = {4: 101, 6: 1}.get(digits, 0) * 10**6
        whole = np.round(numbers * 10.0 ** (14 - digits)).astype(np.int64) + first_day
        year, month, day = whole // 10**10, whole // 10**8 % 100, whole // 10**6 % 100
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1)
        valid &= (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
        micros = days.astype(float) * DAY + _compact_clock(whole % 10**6)
    valid &= (micros > FIRST_TIME) & (micros < LAST_TIME)
    micros = np.where(valid, np.round(np.where(valid, micros, 0)).astype(np.int64), NO_TIME)
    return Stamps(micros, spelling, "UTC" if spelling == "epoch" else None, spelling == "epoch")


def _compact_clock(hhmmss: Array) -> Array:
    hour, minute, second = hhmmss // 10_000, hhmmss // 100 % 100, hhmmss % 100
    valid = (hour >= 0) & (hour <= 24) & (minute < 60) & (second < 60)
    return np.where(valid, hour * HOUR + minute * MINUTE + second * SECOND, np.nan)


def _from_typed(column: Any) -> Stamps:
    if column.null_count == len(column) or not pa.types.is_temporal(column.type) or pa.types.is_time(column.type):
        return Stamps(np.full(len(column), NO_TIME), "ymd")
    zone = getattr(column.type, "tz", None)
    column = column.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
    micros = np.asarray((column.fill_null(NO_TIME) if column.null_count else column).to_numpy(zero_copy_only=False))
    if micros.min() < FIRST_TIME or micros.max() > LAST_TIME:
        micros = np.where((micros > FIRST_TIME) & (micros < LAST_TIME), micros, NO_TIME)
    return Stamps(micros, "ymd", zone and known_zone(zone), zone is not None)


def _distinct(text: Any) -> tuple[list[str], Array]:
    encoded = pc.dictionary_encode(text)
    encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
    return encoded.dictionary.to_pylist(), np.asarray(encoded.indices)


def _from_text(text: Any, order: str | None, source: str) -> Stamps:
    some = text.take(np.arange(0, len(text), 1 + len(text) // 50)).to_pylist()
    for pattern in dates.respellings(*some):
        text = pc.replace_substring_regex(text, pattern, dates.RESPELLINGS[pattern])
    first = text[0].as_py()
    in_utc = first.endswith("Z") and pc.all(pc.ends_with(text, "Z")).as_py()
    try:
        return _from_typed(text.cast(pa.timestamp("us", "UTC" if in_utc else None)))
    except pa.ArrowInvalid:
        pass  # not plain ISO
    day, clock = dates.split_stamp(first)
    sizes = pc.min_max(pc.binary_length(text)).as_py()
    is_padded = clock and first.isascii() and not re.search(r"(?<!\d)\d(?!\d)|[A-Za-z]{4}", first)
    if is_padded and sizes["min"] == sizes["max"] and pc.all(pc.string_is_ascii(text)).as_py():
        raw = text.cast(pa.binary())  # cutting at fixed places is many times quicker than a pattern
        halves = [pc.binary_slice(raw, *ends).cast(pa.string()) for ends in ((0, len(day)), (-len(clock), len(first)))]
        return _from_halves(_distinct(halves[0]), _distinct(halves[1]), order, source)
    encoded = pc.dictionary_encode(text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text)
    parts = pc.extract_regex(encoded.dictionary, dates.COMPACT_STAMP if re.match(r"\d{8}", first) else dates.STAMP)
    halves = [_distinct(pc.struct_field(parts, name).fill_null("")) for name in ("day", "clock")]
    return _from_halves(halves[0], halves[1], order, source).take(np.asarray(encoded.indices))


def _from_halves(day: tuple[list[str], Array], clock: tuple[list[str], Array], order: str | None, at: str) -> Stamps:
    texts, index = day
    if any(map(dates.TAIWAN_DAY.match, texts)):  # whose year 99 is 2010
        texts = [text.zfill(9) for text in texts]
    days = [dates.parse_day(text) for text in texts]
    if order is None or len(order) != 3:
        example = next((text for text, day in zip(texts, days, strict=True) if day and len(day.orders) > 1), "")
        orders = dates.date_orders(days, dotted=example.count(".") >= 2)
        if len(orders) > 1:
            way_out = "Say which with --date-order dmy or --date-order mdy."
            raise InputError(f"{at}: its dates, such as {shown(example)}, fit day first and month first. {way_out}")
        order = orders[0] if orders else None
    numbers = np.array([day.number(order) if day else dates.NO_DAY for day in days], np.int64)
    valid = (numbers > FIRST_TIME // DAY) & (numbers < LAST_TIME // DAY)
    if dates.are_half_swapped(days, order):
        raise InputError(
            f"{at}: a spreadsheet has swapped day and month in its dates up to the 12th, and left the rest as text. "
            "Use the file as it was downloaded."
        )
    known = np.sort(numbers[valid])
    if len(known) > 1 and MONTH_AND_NUMBER(texts[0]) and np.median(np.diff(known)) > 366:  # else March of 2020
        raise InputError(f"{at}: its dates, such as {shown(texts[0])}, have no year. Add it, as in 2024-03-20.")
    return _add_clock(Stamps(np.where(valid, numbers * DAY, NO_TIME)[index], order or "ymd"), *clock)


def _add_clock(days: Stamps, texts: list[str], index: Array) -> Stamps:
    times = [dates.parse_clock(text) for text in texts]
    zones = {time.zone for time in times if time and time.zone is not None}
    names = sorted(zone for zone in zones if isinstance(zone, str))
    has_offsets = len(zones) > len(names)
    # Once some rows give a zone, a time of day without it, or in another named one, cannot be placed.
    allowed = [*(zones - set(names)), "UTC"] if has_offsets else [names[0] if names else None]
    usable = [
        time is not None and (time.zone in allowed or not (text or has_offsets))
        for text, time in zip(texts, times, strict=True)
    ]
    micros = days.micros + np.array([time.micros if time else 0 for time in times], np.int64)[index]
    valid = np.array(usable, bool)[index] & (days.micros != NO_TIME)
    if not has_offsets:
        return days._replace(micros=np.where(valid, micros, NO_TIME), zone=known_zone(names[0]) if names else None)
    offsets = np.array([time.zone if time and isinstance(time.zone, int) else 0 for time in times], np.int64)[index]
    return Stamps(np.where(valid, micros - offsets, NO_TIME), days.spelling, None, True, offsets)


def _with_clock(days: Stamps, table: RawTable, position: int) -> Stamps:
    column = table.columns[position]
    if table.kinds[position] != "number":
        return _add_clock(days, *_distinct(tidy_text(column).fill_null("")))
    numbers = parse_numbers(column, ".")[0]
    high = np.nanmax(numbers, initial=0)
    if high < 1:  # a spreadsheet's fraction of a day
        clock = np.round(numbers * 86_400, 2) * SECOND
    else:  # hours, HHMM or HHMMSS
        is_hours = high <= 24 and folded(table.labels[position]) != "time"
        clock = _compact_clock(numbers * (10_000 if is_hours else 100 if high <= 2400 else 1))
    valid = np.isfinite(clock) & (days.micros != NO_TIME)
    return days._replace(micros=np.where(valid, days.micros + np.nan_to_num(clock).astype(np.int64), NO_TIME))
