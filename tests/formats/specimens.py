"""Adds a small model file of today's format, with its expected output, for each kind of model that has none.

Run it from the project's root: python -m tests.formats.specimens
A specimen that has been released is never made again: it is the proof that later releases open it.
"""

from pathlib import Path

import pandas as pd

import foretape as ft
from foretape.core.modelfile import FORMAT
from foretape.core.protocols import description_of
from foretape.io.writing import write_table
from foretape.live.stream import bar_time_column
from tests.laws import test_models

HERE = Path(__file__).parent
FORMULAS = ("rsi(close, 14)", "x = zscore(kalman(close), 20)", "cross_rank(volume)")


def kinds():
    """Each kind's name, and a function that makes one from the contract suite's bars."""
    fitters = {
        model.__name__.lower(): lambda model=model: test_models.subject(model).fitted
        for model in test_models.exported_models()
    }
    return fitters | {"features": lambda: ft.Features(FORMULAS)}


def last_rows(model, folder):
    """A model's output for the last three times of the folder's bars."""
    bars = pd.read_parquet(folder / "bars.parquet")
    bars["time"] += test_models.delay_for(type(description_of(model)))
    table = model.predict(bars)
    return table[table[bar_time_column(table)] >= bars["time"].unique()[-3]].reset_index(drop=True)


def add_missing(folder, makers):
    folder.mkdir(exist_ok=True)
    if not (folder / "bars.parquet").exists():
        write_table(test_models.BARS, folder / "bars.parquet")
    for name, make in makers.items():
        if not (path := folder / f"{name}.foretape").exists():
            model = make()
            write_table(last_rows(model, folder), path.with_suffix(".parquet"))
            model.save(path)
            print(f"{path}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    add_missing(HERE / f"format{FORMAT}", kinds())
