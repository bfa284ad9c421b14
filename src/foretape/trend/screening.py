"""Many symbols' latest windows, ranked."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foretape.data.panel import Panel
from foretape.trend.labelling import Judged, table_of
from foretape.trend.series import CleanSeries


def screen_of(parts: Sequence[Judged], series: CleanSeries, panel: Panel) -> pd.DataFrame:
    """The trend table with a `change` column. Symbols are ranked by their mean lean over the windows."""
    ends = np.concatenate([part.ends for part in parts])
    starts = np.concatenate([part.ends - part.length + 1 for part in parts])
    table = table_of(parts, series, panel).assign(change=series.change(starts, ends)[np.argsort(ends, kind="stable")])
    lean = (table["p_up"] - table["p_down"]).groupby(table["symbol"]).transform("mean")
    return table.take(np.argsort(-lean.to_numpy(), kind="stable")).reset_index(drop=True)
