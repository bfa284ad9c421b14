"""Formulas as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, offsets_of
from foretape.core.errors import InputError
from foretape.data.clock import Clock
from foretape.data.panel import Panel
from foretape.features.language.running import FormulaRun
from foretape.io.reading import DEFAULTS, as_panel, load

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError:
    raise ImportError("The transformer needs scikit-learn. Install it with: pip install 'foretape[sklearn]'") from None

ROW = "foretape_row"


class FormulaTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A frame of bars in; a row of features out for each of its rows, in its order.

    Fitting learns nothing, but keeps the bars. Those that come before a later frame serve as its history, so that a
    test fold has no warm-up. Without dates, a frame's index says where its rows belong. An array is one undated
    series, whose columns are called `x0`, `x1` and so on.
    """

    def __init__(self, formulas: str | Sequence[str] = ()) -> None:
        self.formulas = formulas

    def fit(self, X: Any, y: Any = None) -> Self:
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, skip_check_array=True)
        self.history_ = self._panel_of(X, fitting=True)
        self.names_ = FormulaRun(self.formulas, self.history_).names
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        panel = self._panel_of(X, fitting=False)
        run = FormulaRun(self.formulas, panel, blanks=True)
        wanted = [run.names.index(name) for name in self.names_]
        run.skip(_before(self.history_, panel))
        table = np.full((len(X) if isinstance(X, pd.DataFrame) else len(panel), len(wanted)), np.nan)
        table[panel.columns[ROW].astype(np.int64)] = run.values(panel)[:, wanted]
        return table

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array(self.names_, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _panel_of(self, bars: Any, *, fitting: bool) -> Panel:
        """A frame's columns are found by name, so a later one may have others, or have them in another order."""
        if isinstance(bars, pd.DataFrame):
            return _numbered(bars)
        values = validate_data(self, bars, reset=fitting, dtype=np.float64, ensure_all_finite="allow-nan")
        rows = np.arange(len(values))
        columns = {f"x{at}": column.copy() for at, column in enumerate(values.T)} | {ROW: rows.astype(np.float64)}
        return Panel(("series",), offsets_of([len(rows)]), rows, Clock("count"), columns)


def _numbered(bars: pd.DataFrame) -> Panel:
    """A frame as a panel, with each bar's position in the frame, since reading sorts them."""
    floats = bars.select_dtypes("floating").columns
    if len(floats) == 1 and list(as_panel(bars).columns) == ["close"]:
        bars = bars.rename(columns={floats[0]: "close"})  # with the positions, it would no longer be the lone column
    panel = as_panel(bars.assign(**{ROW: np.arange(len(bars), dtype=np.float64)}))
    if ROW not in panel.columns:
        raise InputError("The transformer needs one row for each bar of each symbol. Pass the frame through ft.read.")
    if panel.clock.kind == "count" and _is_timed_by_its_index(bars):
        return replace(panel, time=bars.index.to_numpy(np.int64)[panel.columns[ROW].astype(np.int64)])
    return panel


def _is_timed_by_its_index(bars: pd.DataFrame) -> bool:
    """A fold of an undated frame keeps its row numbers, where reading would number every fold from the start."""
    index = bars.index
    if not (pd.api.types.is_integer_dtype(index.dtype) and index.is_monotonic_increasing and index.is_unique):
        return False
    return not any(reading.layout.time for reading in load(bars, DEFAULTS).readings)


def _before(history: Panel, panel: Panel) -> Panel:
    """For each symbol of `panel`, its bars in `history` that are earlier than all of those in `panel`."""
    spans = {history.symbols[index]: rows for index, rows in history.segments()}
    kept = [np.empty(0, np.int64)] * len(panel.symbols)
    for index, rows in panel.segments():
        if history.clock == panel.clock and (span := spans.get(panel.symbols[index])):
            kept[index] = span.start + np.arange(np.searchsorted(history.time[span], panel.time[rows.start]))
    order = np.concatenate(kept)
    columns = {name: history.columns.get(name, np.full(len(history), np.nan))[order] for name in panel.columns}
    return Panel(panel.symbols, offsets_of(list(map(len, kept))), history.time[order], panel.clock, columns)
