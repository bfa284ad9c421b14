"""Formulas as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, offsets_of
from foretape.core.errors import InputError
from foretape.data.panel import Panel
from foretape.features.language.running import FormulaRun
from foretape.io.reading import as_panel

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_is_fitted
except ImportError:
    raise ImportError("The transformer needs scikit-learn. Install it with: pip install 'foretape[sklearn]'") from None

ROW = "foretape_row"


class FormulaTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A frame of bars in; a row of features out for each of its rows, in its order.

    Fitting learns nothing, but keeps the bars. Those that come before a later frame serve as its history, so that a
    test fold has no warm-up.
    """

    def __init__(self, formulas: str | Sequence[str] = ()) -> None:
        self.formulas = formulas

    def fit(self, X: Any, y: Any = None) -> Self:
        self.history_ = _numbered(X)
        self.names_ = FormulaRun(self.formulas, self.history_).names
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        panel = _numbered(X)
        run = FormulaRun(self.formulas, panel, blanks=True)
        wanted = [run.names.index(name) for name in self.names_]
        run.skip(_before(self.history_, panel))
        table = np.full((len(X), len(wanted)), np.nan)
        table[panel.columns[ROW].astype(np.int64)] = run.values(panel)[:, wanted]
        return table

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array(self.names_, object)


def _numbered(bars: Any) -> Panel:
    """A frame as a panel, with each bar's position in the frame, since reading sorts them."""
    if not isinstance(bars, pd.DataFrame):
        raise InputError(f"The transformer needs a pandas DataFrame of bars, not a {type(bars).__name__}.")
    floats = bars.select_dtypes("floating").columns
    if len(floats) == 1 and list(as_panel(bars).columns) == ["close"]:
        bars = bars.rename(columns={floats[0]: "close"})  # with the positions, it would no longer be the lone column
    panel = as_panel(bars.assign(**{ROW: np.arange(len(bars), dtype=np.float64)}))
    if ROW not in panel.columns:
        raise InputError("The transformer needs one row for each bar of each symbol. Pass the frame through ft.read.")
    return panel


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
