"""Real events that need no file."""

from typing import Any

import numpy as np
import pandas as pd

from foretape.core.arrays import distinct
from foretape.core.errors import InputError
from foretape.data.calendar.markets import learn_calendar
from foretape.data.clock import DAY
from foretape.inputs.calendar import CalendarInputs
from foretape.io.events import read_events
from foretape.io.reading import as_panel

BARS_AHEAD = 260


def option_expiries(bars: Any) -> pd.DataFrame:
    """The US quarterly option expiries over some daily bars and the year after, as scheduled events.

    Parameters:
        bars: A table of bars, or anything that `read` takes.

    Example:
        >>> ft.option_expiries(bars)["scheduled"].all().item()
        True
    """
    panel = as_panel(bars)
    calendar = learn_calendar(panel)
    if calendar.clock.kind != "date" or calendar.spacing != DAY:
        raise InputError("Option expiries need daily bars. Resample them, or give the dates in an events file.")
    days = distinct(panel.time)
    days, inputs = np.concatenate([days, calendar.ahead(days[-1:], BARS_AHEAD)[0]]), CalendarInputs(calendar)
    expiries = days[inputs.at(days)[:, inputs.names.index("quarterly expiry")] > 0]
    return read_events(pd.DataFrame({"date": panel.clock.stamps(expiries), "event": "option expiry"}), scheduled=True)
