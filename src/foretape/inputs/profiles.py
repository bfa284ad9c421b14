"""What is usual for one symbol's volume or range at the bar ahead: by the time of day, week, quarter and year."""

from dataclasses import dataclass
from typing import Literal, final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import require_between
from foretape.data.calendar.calendar import Calendar
from foretape.data.clock import DAY
from foretape.data.panel import Panel
from foretape.inputs.ahead import BarsAhead
from foretape.inputs.input import ADJUSTED_MEAN, AFTER_PAUSE, NOISE, PERSISTENCE, PROFILE, USUAL, Input
from foretape.inputs.scaling import Scaled
from foretape.inputs.transform import TargetTransform
from foretape.stats.profiles import SeasonalProfile
from foretape.stats.seasons import MOST_SLOTS, bars_a_day, positions
from foretape.stats.trailing import ExponentialMeans, Previous

DAYS_OF = {"day": 1, "week": 7, "quarter": 92, "year": 366}
FEWEST_CYCLES = 1.5
WILDEST = 3  # in logs; so that a change of unit does not stay in a profile for years
USUAL_PERSISTENCE, USUAL_NOISE = 0.8, 0.3


@final
@dataclass(frozen=True)
class Cycle:
    """A cycle of the calendar, and the settings of its `SeasonalProfile`."""

    unit: Literal["day", "week", "quarter", "year"]
    reach: int
    memory: float
    doubt: float

    def slots(self, calendar: Calendar) -> int:
        return DAYS_OF[self.unit] * (bars_a_day(calendar) or 1)

    def slot_of(self, calendar: Calendar, instants: Array) -> Array:
        if self.unit in ("day", "week"):
            return positions(calendar, instants) % self.slots(calendar)
        days = calendar.wall(instants) // DAY
        month = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        first = (month - month % (3 if self.unit == "quarter" else 12)).astype("datetime64[M]")
        return np.asarray(days - first.astype("datetime64[D]").astype(np.int64))


INTRADAY_CYCLES = Cycle("day", 0, 40, 0.5), Cycle("week", 2, 45, 15)
# A company reports at much the same time of each quarter, so these find its reports with no schedule.
DAILY_CYCLES = Cycle("quarter", 3, 30, 12), Cycle("year", 3, 20, 6)


@final
@dataclass(frozen=True, kw_only=True)
class Profile:
    """One target's inputs: each cycle's profile at the bar ahead, and its means with the profiles taken out."""

    name: str
    cycles: tuple[Cycle, ...]  # each is measured on what those before it leave
    level_span: int  # of the mean that the profiles and the other means are measured from
    spans: tuple[int, ...]
    pause_spans: tuple[int, ...] = ()  # of the means that count for another amount once the market has been shut
    persistence_spans: tuple[int, int] = (8, 500)  # a recent mean, and the bars over which it is judged

    @staticmethod
    def learn(transform: TargetTransform, panel: Panel, calendar: Calendar) -> Profile | None:
        """None where it does not apply. Other series may move to a new level for good, which a profile would fight."""
        if transform.wanders or not transform.log or calendar.clock.kind == "count":
            return None
        days = np.ptp(panel.time) / DAY * np.isfinite(transform.values(panel)).mean()  # those that have values

        def seen(cycles: tuple[Cycle, ...]) -> tuple[Cycle, ...]:
            fitting = (each for each in cycles if each.slots(calendar) <= MOST_SLOTS)
            return tuple(each for each in fitting if days >= FEWEST_CYCLES * DAYS_OF[each.unit])

        if bars_a_day(calendar) and (cycles := seen(INTRADAY_CYCLES)):
            spans, pause_spans = (1, 3, 8, 20, 66, 1000), (3, 20, 66) * _has_pauses(panel, calendar)
            return Profile(name=transform.name, cycles=cycles, level_span=250, spans=spans, pause_spans=pause_spans)
        if calendar.spacing == DAY and (cycles := seen(DAILY_CYCLES)):
            return Profile(name=transform.name, cycles=cycles, level_span=66, spans=(3, 20, 1000))
        return None

    @property
    def past_inputs(self) -> tuple[Input, ...]:
        means = (Input("series", self.name, ADJUSTED_MEAN, span) for span in self.spans)
        return *means, Input("series", self.name, PERSISTENCE), Input("series", self.name, NOISE)

    @property
    def ahead_inputs(self) -> tuple[Input, ...]:
        profiles = (Input("season", self.name, PROFILE, DAYS_OF[cycle.unit]) for cycle in self.cycles)
        pause_spans = (0, *self.pause_spans) if self.pause_spans else ()
        pauses = (Input("series", self.name, AFTER_PAUSE, span) for span in pause_spans)
        return Input("season", self.name, USUAL), *profiles, *pauses

    def check_saved(self) -> None:
        require_between("A span", min(self.level_span, *self.spans, *self.persistence_spans), 1, np.inf)
        require_between("The number of unknown spans", len({*self.pause_spans} - {*self.spans}), 0, 0)
        for cycle in self.cycles:
            require_between("A profile's reach", cycle.reach, 0, MOST_SLOTS)

    def start(self, output: int, calendar: Calendar, symbols: int) -> ProfileRun:
        return ProfileRun(self, output, calendar, symbols)


def _has_pauses(panel: Panel, calendar: Calendar) -> bool:
    """Whether the market is shut for a good part of the time, as at night."""
    steps = np.diff(positions(calendar, panel.time))
    return bool(steps[steps > 0].mean() > 1.5)


@final
class ProfileRun:
    def __init__(self, profile: Profile, output: int, calendar: Calendar, symbols: int) -> None:
        self._profile, self._output, self._calendar = profile, output, calendar
        self._slot_means = [
            SeasonalProfile(symbols, cycle.slots(calendar), reach=cycle.reach, memory=cycle.memory, doubt=cycle.doubt)
            for cycle in profile.cycles
        ]
        recent, judged = profile.persistence_spans
        self._level, self._level_before = ExponentialMeans(symbols, 1, (profile.level_span,)), Previous(symbols, 1)
        self._means = ExponentialMeans(symbols, 1, (profile.level_span, recent, *profile.spans))
        self._means_before, self._products = Previous(symbols, 2), ExponentialMeans(symbols, 2, (judged,))

    def feed(self, scaled: Scaled, panel: Panel, ahead: BarsAhead) -> tuple[Array, list[Array]]:
        """The `past_inputs`, shaped (row, input), and each of the `ahead_inputs`, shaped (origin, step)."""
        output, offsets, origins = self._output, panel.offsets, ahead.origins
        adjusted, profiles = self._adjusted(scaled.value[:, output], panel, ahead)
        means = self._means.feed(adjusted[:, None], offsets)[:, 0]
        level, distances = means[:, 0], means[:, 2:] - means[:, :1]
        size, scale = scaled.size[:, output, None], ahead.scale[..., output].astype(np.float32)
        noise = np.log(scaled.long_size[:, output] / USUAL_NOISE)
        past = np.column_stack([distances / size, self._persistence(adjusted, means[:, :2], offsets), 3 * noise])

        usual = (level[origins, None] - ahead.anchor(scaled, output)).astype(np.float32) + sum(profiles)
        later = [usual / scale, *(profile / scale for profile in profiles)]
        if self._profile.pause_spans:
            paused = self._is_after_pause(panel, ahead).astype(np.float32)
            columns = [self._profile.spans.index(span) for span in self._profile.pause_spans]
            recent = distances[origins][:, columns].astype(np.float32)
            later += [paused, *(paused * distance[:, None] / scale for distance in recent.T)]
        return past, later

    def _adjusted(self, value: Array, panel: Panel, ahead: BarsAhead) -> tuple[Array, list[Array]]:
        """The values less their profiles, and each profile at the bars ahead."""
        level = self._level_before.feed(self._level.feed(value[:, None], panel.offsets)[..., 0], panel.offsets)[:, 0]
        profiles = []
        for cycle, means in zip(self._profile.cycles, self._slot_means, strict=True):
            here, there = (cycle.slot_of(self._calendar, times) for times in (panel.time, ahead.times))
            rest = (value - level).clip(-WILDEST, WILDEST)
            now, later = means.feed(rest, here, panel.offsets, ahead.origins, there[ahead.time_index])
            value = value - now
            profiles.append(later)
        return value, profiles

    def _persistence(self, adjusted: Array, means: Array, offsets: Array) -> Array:
        """How much of the recent mean's distance from the level has carried over to this symbol's next bars."""
        level, recent = self._means_before.feed(means, offsets).T
        foretold, found = ((each - level).clip(-WILDEST, WILDEST) for each in (recent, adjusted))
        products = self._products.feed(np.column_stack([foretold * found, foretold**2]), offsets)[..., 0]
        with np.errstate(all="ignore"):
            return np.asarray(5 * (products[:, 0] / products[:, 1] - USUAL_PERSISTENCE).clip(-0.5, 0.5))

    def _is_after_pause(self, panel: Panel, ahead: BarsAhead) -> Array:
        here, there = (positions(self._calendar, times) for times in (panel.time[ahead.origins], ahead.times))
        return np.asarray(there[ahead.time_index] - here[:, None] > np.arange(1, ahead.time_index.shape[1] + 1))
