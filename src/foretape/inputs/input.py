"""What one model input is, in typed fields. Logic reads these fields, and only `group` is ever shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, final

from foretape.core.errors import InputError

# Statistics are written into model files, so one that is released never changes its word or its meaning.
INNOVATION, INNOVATION_SIZE, MEAN, VOLATILITY = "innovation", "innovation size", "mean", "volatility"
MISSING, RUN_SIZE = "missing", "run size"
VALUE, FLAG, RESPONSE, BAR_BEFORE = "value", "flag", "response", "bar before"
EFFECT, SEASONAL_CHANGE, SEASONAL_ERROR = "effect", "seasonal change", "seasonal error"
ADJUSTED_MEAN, PERSISTENCE, NOISE = "adjusted mean", "persistence", "noise"
USUAL, PROFILE, AFTER_PAUSE, SMOOTHED = "usual", "profile", "after a pause", "smoothed"


@final
@dataclass(frozen=True)
class Input:
    """One column of a model's inputs.

    Parameters:
        source: Where it comes from: one of the symbol's own `series`, that series' mean over the `panel`, a
            `formula`, the `calendar`, a kind of `event`, a column that is `known` ahead, a target's `season`, or
            the `constant`.
        name: Which series, formula, kind of event or column. It is only ever compared with other names.
        statistic: What is taken of it, such as `"mean"` or `"volatility"`; for the calendar, the calendar's term.
        span: The bars that the statistic covers; for an event's response, the bars since the event; for a profile,
            the days of its cycle.
        target: For an `"effect"`, the series that it is the usual effect on.
        summed: Whether it is added up from the origin to the bar ahead.
        by_value: Whether it is multiplied by the event's value.
        identifies_date: Whether it helps to name a date. Such inputs go only to the linear part, since a network
            would use them to memorise particular dates.

    Example:
        >>> ft.Input("series", "price", "volatility", span=20).group
        'price'
    """

    source: Literal["series", "panel", "formula", "calendar", "event", "known", "season", "constant"]
    name: str = ""
    statistic: str = VALUE
    span: int = 0
    target: str = ""
    summed: bool = False
    by_value: bool = False
    identifies_date: bool = False

    @property
    def group_key(self) -> tuple[str, str]:
        """Equal for the inputs that stand or fall together, such as all that come from one kind of event."""
        return self.source, "" if self.source in ("panel", "season") else self.name

    @property
    def group(self) -> str:
        """What a user calls the inputs of this `group_key`."""
        return "other symbols" if self.source == "panel" else self.group_key[1] or self.source


CONSTANT = Input("constant")


@final
@dataclass(frozen=True)
class InputLayout:
    """The columns of each array of an `InputBlock`, in order."""

    past: tuple[Input, ...] = ()  # of each bar
    shared: tuple[Input, ...] = ()  # of each origin, and read from other symbols too
    by_time: tuple[Input, ...] = ()  # of each bar ahead, and the same from any origin
    by_step: tuple[Input, ...] = ()  # of each bar ahead, as seen from one origin

    @property
    def ahead(self) -> tuple[Input, ...]:
        return *self.by_time, *self.by_step


def positions_of(wanted: Sequence[Input], offered: Sequence[Input]) -> list[int] | slice:
    """Where the inputs that a model was fitted on stand among those that this release computes."""
    if tuple(wanted) == tuple(offered):
        return slice(None)
    places = {each: place for place, each in enumerate(offered)}
    if unknown := [each for each in wanted if each not in places]:
        first = unknown[0]
        raise InputError(f"The model reads the {first.statistic} of {first.group}, which this release does not know.")
    return [places[each] for each in wanted]
