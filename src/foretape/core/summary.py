"""What a fitted model says of itself."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, final

import pandas as pd

MOST_PRINTED_ROWS = 40


@final
@dataclass(frozen=True, eq=False)
class Summary:
    """What a fitted model's `summary()` returns. Print it, or take one of its tables by name.

    Attributes:
        title: What the model is.
        tables: DataFrames by name. A model has only those that apply to it.

    Example:
        >>> ft.GARCH().fit(bars).summary()["garch"].columns.tolist()
        ['target', 'alpha', 'gamma', 'beta', 'persistence']
    """

    title: str
    tables: Mapping[str, pd.DataFrame]

    @staticmethod
    def of(fitted: Any, **tables: Any) -> Summary:
        """From whatever a DataFrame can be made of. Empty tables are left out."""
        frames = {name: pd.DataFrame(rows) for name, rows in tables.items()}
        return Summary(repr(fitted).strip("<>"), {name: frame for name, frame in frames.items() if len(frame)})

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def __repr__(self) -> str:
        parts = [self.title]
        for name, table in self.tables.items():
            text = table.to_string(index=False, float_format="{:.4g}".format, max_rows=MOST_PRINTED_ROWS)
            parts.append(f"{name}\n{text}")
        return "\n\n".join(parts)


def loss_table(curves: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    """`model, member, steps, training, holdout`, from the `LossCurve` of each member of each named model."""
    tables = [
        pd.DataFrame({"model": name, "member": member, **asdict(curve)})
        for name, members in curves.items()
        for member, curve in enumerate(members, 1)
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
