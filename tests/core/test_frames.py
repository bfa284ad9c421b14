import numpy as np
import pandas as pd
import pytest

from foretape.core.frames import frame_of, words_at


@pytest.mark.parametrize("rows", [0, 3])
@pytest.mark.parametrize(
    "other",
    [
        lambda rows: np.arange(rows) > 1,
        lambda rows: np.arange(rows).view("datetime64[us]"),
        lambda rows: np.ones((rows, 2), np.float32)[:, 1],
        lambda rows: np.full(rows, "up"),
        lambda rows: pd.date_range("2020", periods=rows, tz="UTC"),
        lambda rows: 7,
    ],
)
def test_a_frame_is_what_pandas_would_build(rows, other):
    positions = np.arange(rows) % 2
    expected = pd.DataFrame({"symbol": pd.array(["A", "é"], dtype="str").take(positions), "x": other(rows)})
    pd.testing.assert_frame_equal(frame_of({"symbol": words_at(("A", "é"), positions), "x": other(rows)}), expected)


def test_changing_one_frame_leaves_the_next_alone():
    first, second = (frame_of({"symbol": words_at(("A",), np.zeros(1, int))}) for _ in range(2))
    first.columns.name, first.loc[0, "symbol"] = "mine", "B"
    assert (second.columns.name, second["symbol"][0], words_at(("A",), np.zeros(1, int))[0]) == (None, "A", "A")
