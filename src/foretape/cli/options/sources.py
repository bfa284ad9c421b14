"""The options that say where bars and events come from."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import pandas as pd

from foretape.cli.options.groups import DERIVED
from foretape.core.errors import InputError, note, require_between, some_of
lazy from foretape.data.clock import DAY, SECOND, Clock
lazy from foretape.data.joins import OWN, Join
lazy from foretape.data.panel import Panel
lazy from foretape.data.quality.faults import mention_serious_faults
lazy from foretape.data.resampling import parse_age
lazy from foretape.io.batches import BATCH_ROWS, panel_batches
lazy from foretape.io.events import read_events
lazy from foretape.io.readers.categories import category_columns
lazy from foretape.io.readers.lines import LineReader
lazy from foretape.io.readers.options import ReadOptions
lazy from foretape.io.readers.ordering import merged
lazy from foretape.io.reading import Loaded, load

NAMING_OPTIONS = ("target", "known", "formulas", "signal")
NAME_IN_A_FORMULA = re.compile(r"""[`'"][^`'"]+[`'"]|\b[^\W\d][\w.]*+(?!\s*(?:\(|=[^=]))""").findall  # no function


def _names_used(options: dict[str, Any]) -> tuple[str, ...]:
    """The names in a command's formulas and columns. The first is its target, or else blank."""
    given = (options.get(option) or [] for option in NAMING_OPTIONS)
    targets, *others = ([value] if isinstance(value, str) else list(value) for value in given)
    texts = [text for group in (targets, *others) for text in group]
    words = [word for text in texts for word in NAME_IN_A_FORMULA(text)]
    return (*(targets[:1] or [""]), *texts, *words) if texts else ()


def _categories(options: dict[str, Any]) -> tuple[str, ...]:
    return category_columns(options["neutral"]) if options.get("neutral") else ()


def _reading(name: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=text, metavar=metavar, rich_help_panel="Reading", show_default=False)


CalendarName = Annotated[str | None, _reading("--calendar", "An exchange, such as XNYS. Default: recognised.", "NAME")]
# Shared by bars and events.
Zone = Annotated[str | None, _reading("--tz", "The zone of times that have none, such as Europe/London.", "ZONE")]
DateOrder = Annotated[str | None, _reading("--date-order", "dmy, mdy or ymd, where a file cannot tell.", "ORDER")]
Decimal = Annotated[str | None, _reading("--decimal", "The decimal mark, where a file cannot tell.", "MARK")]
Encoding = Annotated[str | None, _reading("--encoding", "The text's encoding, such as cp950. Default: found.", "NAME")]
Symbol = Annotated[str | None, _reading("--symbol", "The columns that name a series: id,foil.", "COLUMNS")]


@dataclass(frozen=True, kw_only=True)
class Source:
    files: Annotated[list[Path], typer.Argument(help="Files or folders of bars, or - for standard input.")]
    symbol: Symbol = None
    time_column: Annotated[str | None, _reading("--time", "The time column, or two: day,hour.", "COLUMN")] = None
    column: Annotated[list[str] | None, _reading("--column", "Name a column: close=price.", "OURS=THEIRS")] = None
    tz: Zone = None
    date_order: DateOrder = None
    decimal: Decimal = None
    encoding: Encoding = None
    repeats: Annotated[str | None, _reading("--repeats", "For rows of one time: first, last or keep.", "RULE")] = None
    sheet: Annotated[str | None, _reading("--sheet", "The sheet of a workbook.", "NAME")] = None
    resample: Annotated[str | None, _reading("--resample", "Make longer bars: 5min, 1d, 1w, 1mo.", "LENGTH")] = None
    others: Annotated[list[str] | None, _reading("--with", "Join a series: oil=wti.csv.", "NAME=FILE")] = None
    closes: Annotated[list[str] | None, _reading("--closes", "Closing times: oil=14:30,bars=16:00.", "TIMES")] = None
    stamps: Annotated[list[str] | None, _reading("--stamps", "What joined dates mark: oil=start|end.", "SIDES")] = None
    with_age: Annotated[str | None, _reading("--with-age", "How old a joined value may be: 7d.", "LENGTH")] = None
    max_age: Annotated[str | None, _reading("--max-age", "Refuse bars that end longer ago: 3d.", "LENGTH")] = None
    latest: Annotated[int | None, _reading("--latest", "Keep each symbol's last N bars, to fit in memory.", "N")] = None
    skip_bad: Annotated[bool, _reading("--skip-bad", "Go on past unreadable files, naming them.")] = False
    used: tuple[str, ...] = field(default=(), metadata={DERIVED: _names_used})
    categories: tuple[str, ...] = field(default=(), metadata={DERIVED: _categories})

    def read(self) -> Panel:
        if self.latest is None:
            return self._with_notes(self.load().panel)
        parts = [("", panel) for panel in self.batches()]
        return merged(parts, parts[0][1].clock, None, [])

    def load(self) -> Loaded:
        """The bars, with how each file was read."""
        options, others = self._options(), self._read_others()
        loaded = load(self.files, options)
        self._require_recent(loaded.panel.clock, int(loaded.panel.time[loaded.panel.last_rows()].max()))
        return loaded._replace(panel=self.trimmed(self._joined(loaded.panel, others)))

    def batches(self, rows: int | None = None) -> Iterator[Panel]:
        """Whole symbols, about `rows` bars at a time, for input that is larger than memory."""
        others = self._read_others()
        for panel in panel_batches(self.files, self._options(), rows or BATCH_ROWS, self._require_recent):
            yield self._with_notes(self.trimmed(self._joined(panel, others)))

    def read_live(self) -> tuple[Panel, LineReader]:
        """The history, and a reader of further lines in its layout."""
        panel, readings, _ = self.load()
        return self._with_notes(panel), LineReader(panel, readings[-1], self._options())

    @property
    def other_files(self) -> dict[str, Path]:
        """The series of `--with`. A file alone gives its own name."""
        pairs = [text.partition("=") if not Path(text).is_file() else ("", "", text) for text in self.others or []]
        if any(not file for _, _, file in pairs):
            raise InputError("--with takes a name and a file that exists, as in --with oil=wti.csv.")
        files = {name.strip() or Path(file).stem: Path(file).expanduser() for name, _, file in pairs}
        if len(files) < len(pairs):
            raise InputError("Two --with series have one name; give each its own, as in --with oil=wti.csv.")
        return files

    def joined(self, panel: Panel) -> Panel:
        """New bars, with the columns of `--with`, whose files are read afresh."""
        return self._joined(panel, self._read_others())

    def joiner(self, history: Panel) -> Callable[[Panel], Panel]:
        """What `joined` does to the bars that follow these, with the files as they are now."""
        return self._join(history, self._read_others())

    def _options(self) -> ReadOptions:
        columns = _pairs(self.column, "--column", "close=price")
        return ReadOptions(
            symbol=columns.pop("symbol", self.symbol),
            time=columns.pop("time", self.time_column),
            columns=columns,
            tz=self.tz,
            date_order=self.date_order,
            decimal=self.decimal,
            repeats=self.repeats,
            sheet=self.sheet,
            encoding=self.encoding,
            resample=self.resample,
            skip_bad=self.skip_bad,
            used=self.used,
            categories=self.categories,
        )

    def _read_others(self) -> dict[str, Panel]:
        options = replace(self._options(), symbol=None, time=None, columns={}, sheet=None, resample=None, used=())
        options = replace(options, categories=())
        return {name: load(file, options).panel for name, file in self.other_files.items()}

    def _joined(self, panel: Panel, others: dict[str, Panel]) -> Panel:
        return self._join(panel, others)(panel) if others or self.closes or self.stamps else panel

    def _join(self, like: Panel, others: dict[str, Panel]) -> Callable[[Panel], Panel]:
        named = [part if "=" in part else f"{OWN}={part}" for text in self.closes or [] for part in text.split(",")]
        closes, stamps = _pairs(named, "--closes", "oil=14:30"), _pairs(self.stamps, "--stamps", "oil=end")
        return Join(like, others, closes, stamps, self.with_age)

    def trimmed(self, panel: Panel) -> Panel:
        if self.latest is None:
            return panel
        require_between("--latest", self.latest, 1, 10**12)
        return panel.latest(self.latest)

    def _require_recent(self, clock: Clock, latest: int) -> None:
        if self.max_age is not None and latest < _stale_before(clock, self.max_age):
            raise InputError(f"The bars end at {clock.text(latest)}, over --max-age {self.max_age} ago. Update them.")

    def _with_notes(self, panel: Panel) -> Panel:
        mention_serious_faults(panel)
        if self.max_age is not None:  # no error, since a delisted symbol would then stop the job for good
            oldest, ends = _stale_before(panel.clock, self.max_age), panel.time[panel.last_rows()]
            if stale := [name for name, end in zip(panel.symbols, ends, strict=True) if end < oldest]:
                note(f"The bars of {some_of(stale)} end over --max-age {self.max_age} ago.")
        return panel


def _pairs(texts: list[str] | None, option: str, example: str) -> dict[str, str]:
    pairs = {}
    for text in texts or []:
        is_list = all("=" in part for part in text.split(","))
        for name, _, value in (part.partition("=") for part in (text.split(",") if is_list else [text])):
            if not name.strip() or not value.strip():
                raise InputError(f"{option} is {text!r}; give a pair such as {example}.")
            pairs[name.strip()] = value.strip()
    return pairs


@dataclass(frozen=True, kw_only=True)
class EventSource:
    events: Annotated[
        list[Path] | None, typer.Option(help="Events that become known when they happen.", rich_help_panel="Events")
    ] = None
    schedule: Annotated[
        list[Path] | None, typer.Option(help="Events whose dates are known ahead.", rich_help_panel="Events")
    ] = None
    timing: Annotated[
        str | None, typer.Option(help="The time of events that have none: 14:00, amc.", rich_help_panel="Events")
    ] = None
    symbol: Symbol = None
    tz: Zone = None
    date_order: DateOrder = None
    decimal: Decimal = None
    encoding: Encoding = None

    def read(self) -> pd.DataFrame | None:
        read = partial(read_events, tz=self.tz, date_order=self.date_order, decimal=self.decimal)
        tables = [
            read(paths, scheduled=scheduled, symbol=self.symbol, encoding=self.encoding)
            for paths, scheduled in ((self.events, False), (self.schedule, True))
            if paths
        ]
        if self.timing is not None:
            tables = [table.fillna({"timing": self.timing}) for table in tables]
        return read_events(tables) if tables else None


def _stale_before(clock: Clock, max_age: str) -> float:
    if clock.kind == "count":
        raise InputError("--max-age needs dates, and these bars have none.")
    # Times with no zone are taken as this machine's, and a day's bar as lasting until midnight.
    now = time.time() + (0 if clock.zone else time.localtime().tm_gmtoff)
    return now * SECOND - DAY * (clock.kind == "date") - parse_age(max_age, "--max-age")
