"""A saved model opens, whole, in every later release; and no kind of model opens with an array of the wrong shape."""

import json

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.audit.differences import first_difference
from foretape.core.modelfile import FORMAT, packed, unpacked
from foretape.core.registry import KINDS, class_of, kind_of
from foretape.inputs import scaling
from foretape.inputs.calendar import CalendarInputs
from foretape.inputs.scaling import Statistic
from tests.formats.specimens import HERE, kinds, last_rows

# No other array says how long these must be, but for a format 1 timeline's `when`, which may be rebuilt.
ANY_LENGTH = {"data.calendar.slots", "data.calendar.holidays", "data.timeline.when", "anomaly.detector.held_out"}
SPECIMENS = pytest.mark.parametrize(
    "path", sorted(HERE.glob("format*/*.foretape")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def test_every_kind_of_model_has_a_specimen():
    present = {path.stem for path in HERE.glob(f"format{FORMAT}/*.foretape")}
    assert not set(kinds()) - present, "Add them with: python -m tests.formats.specimens"


@SPECIMENS
def test_a_specimen_opens_and_gives_what_it_gave(path):
    expected = pd.read_parquet(path.with_suffix(".parquet"))
    assert len(expected) >= 15
    # Another processor rounds float32 differently, and later releases may add columns.
    assert first_difference(expected, last_rows(ft.load(path), path.parent)[list(expected)], 1e-4) is None


@SPECIMENS
def test_a_specimen_gives_the_same_after_inputs_are_added_and_constants_change(path, monkeypatch):
    added = {"newcomer": Statistic(lambda each: each.innovation**2)} | scaling.STATISTICS
    monkeypatch.setattr(scaling, "STATISTICS", added)
    flags = CalendarInputs._day_flags
    monkeypatch.setattr(CalendarInputs, "_day_flags", lambda self, days: {"any day": days == days} | flags(self, days))
    monkeypatch.setattr("foretape.inputs.events.KNOTS", (3, 5, 9, 30))
    monkeypatch.setattr("foretape.inputs.calendar.RARE_DAY_RATE", 0.5)
    past = ft.Naive().fit(ft.simulate_market(60)).schema.layout.past
    assert {"newcomer", "any day"} <= {each.statistic for each in past}
    test_a_specimen_opens_and_gives_what_it_gave(path)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_one_class(kind):
    assert kind_of(class_of(kind)) == kind


def array_places(value, place=""):
    """Each array's name in the file, and its field. One of a list or a map stands for the rest."""
    if isinstance(value, dict) and "array" in value:
        return {place: value["array"]}
    if isinstance(value, dict) and "fields" in value:
        parts = [array_places(item, f"{value['kind']}.{name}") for name, item in value["fields"].items()]
    else:
        items = value if isinstance(value, list) else value.get("map", {}).values() if isinstance(value, dict) else ()
        parts = [array_places(item, place) for item in items]
    return {place: name for part in parts for place, name in part.items()}


def opens_reshaped(path, scratch):
    """The fields whose array can gain an axis, or lose half of its values, and still be opened."""
    header, arrays = unpacked(path)
    opened = set()
    for place, name in array_places(header).items():
        array = arrays[name]
        halved = [array[: len(array) // 2]] if array.ndim and len(array) and place not in ANY_LENGTH else []
        for wrong in (array[..., None], *halved):
            scratch.write_bytes(packed(json.dumps(header), arrays | {name: np.ascontiguousarray(wrong)}))
            try:
                ft.load(scratch)
                opened.add(place)
            except ft.InputError:
                continue
    return opened


@SPECIMENS
def test_an_array_of_the_wrong_shape_is_refused_at_load(path, tmp_path):
    assert opens_reshaped(path, tmp_path / "model") == set()
