"""Any input gives the right bars, or an InputError."""

import contextlib
import csv
import io
from datetime import date

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from foretape.core.errors import InputError
from foretape.data.quality.faults import find_faults
from foretape.io.events import read_events
from foretape.io.readers.delimited import read_delimited
from foretape.io.reading import DEFAULTS, as_panel

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)
DATE_FORMS = [
    "%Y-%m-%d",
    "%Y%m%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d %b %Y",
    "%B %d, %Y",
    "%Y-%m-%dT00:00:00-05:00",
]
NAMES = ["Date", "time", "Close", "open", "high", "low", "Volume", "Ticker", "year", "month", "timing", "x", ""]
CELLS = ["2020-01-02", "03/04/20", "20200105", "1600000000", "09:30", "2020-01-02 10:00+01:00", "1", "-2.5", "1,5", "0"]
CELLS += ["1.234,5", "3K", "$", "", " ", "n/a", "A", '"', "#", "1e999", "Q1 2020", "é", "9" * 25, "2020", "amc"]


def table_of(text):
    return read_delimited(text.encode(), "x.csv", "x", DEFAULTS)


@QUICK
@given(
    bars=st.dictionaries(
        st.dates(date(1950, 1, 1), date(2040, 1, 1)), st.integers(-(10**9), 10**9), min_size=1, max_size=5
    ),
    form=st.sampled_from(DATE_FORMS),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([".", ".,", ",", ",.", ", ", ".'"]),
    above=st.sampled_from(["", "Prices\n\n", "# Exported 2024-01-01\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_spelling_gives_the_same_bars(bars, form, separator, marks, above, ending):
    spelled = str.maketrans({".": marks[0], ",": marks[1:]})
    rows = [[day.strftime(form), f"{cents / 100:,.2f}".translate(spelled)] for day, cents in bars.items()]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows([["Date", "Close"], *rows])
    try:
        panel = as_panel(table_of(above + text.getvalue()))
    except InputError as error:
        assert "date_order" in str(error) and "/" in form and all(day.day <= 12 for day in bars)
        return
    assert panel.time.view("datetime64[us]").astype("datetime64[D]").tolist() == sorted(bars)
    assert panel.columns["close"].tolist() == [bars[day] / 100 for day in sorted(bars)]


@QUICK
@given(
    header=st.lists(st.sampled_from(NAMES), max_size=6),
    rows=st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=6), max_size=3),
    repeats=st.integers(1, 3),
    separator=st.sampled_from(",;\t "),
)
def test_a_jumble_gives_sound_bars_or_a_refusal(header, rows, repeats, separator):
    text = "\n".join(separator.join(row) for row in [header, *rows * repeats])
    with contextlib.suppress(InputError):
        assert read_events(table_of(text))["date"].notna().all()
    with contextlib.suppress(InputError):
        panel = as_panel(table_of(text))
        assert all((np.diff(panel.time[rows]) > 0).all() for _, rows in panel.segments())
        assert len(panel) and not any(np.isinf(values).any() for values in panel.columns.values())
        assert find_faults(panel)["bars"].le(len(panel)).all()
