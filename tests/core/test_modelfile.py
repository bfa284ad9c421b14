import copy
import json
import pickle

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import foretape as ft
from foretape.core import modelfile
from foretape.core.modelfile import packed, unpacked

BARS = ft.simulate_market(120)
SEEDED = settings(max_examples=200, derandomize=True, database=None, deadline=None)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
TAGS = st.sampled_from(["float", "array", "map", "kind", "fields"])
WORDS = st.sampled_from(["0", "1", "nan", "data.clock", "forecast.naive", "os.system", "builtins.eval", "nets."])
JSON = st.recursive(
    SCALARS | WORDS, lambda part: st.lists(part, max_size=2) | st.dictionaries(TAGS, part), max_leaves=4
)


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "good.foretape"
    ft.Naive(horizon=2).fit(BARS).save(path)
    return path


def rewritten(good, change):
    """The model with a changed header and a right checksum."""
    header, arrays = unpacked(good)
    change(header)
    (path := good.with_name("changed")).write_bytes(packed(json.dumps(header), arrays))
    return path


def places(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [place for key, item in items for place in [(*path, key), *places(item, (*path, key))]]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "cut short"),
        (b"date,close\n2020-01-01,3\n", "not a foretape model file"),
        (pickle.dumps({"weights": [1]}), "not a foretape model file"),
        (safetensors.numpy.save({"weights": np.ones(3)}), "another program's"),
        (b"\xff" * 64, "not a foretape model file"),
    ],
    ids=["empty", "csv", "pickle", "safetensors", "huge header"],
)
def test_a_foreign_file_is_named_as_such(tmp_path, content, words):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(ft.InputError, match=words):
        ft.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda header: header.update(format=3), "format 3 and this release reads 2; upgrade"),
        (lambda header: header.update(format=0), "no release wrote"),
        (lambda header: header.update(kind="os.system"), "'os.system', which this release does not know"),
        (lambda header: header["fields"].update(mood=1), "'mood', which this release does not know"),
        (lambda header: header["fields"].update(cutoff="soon"), "cutoff of its forecast.forecaster has the wrong type"),
        (lambda header: header["fields"].update(model=None), "model of its forecast.forecaster has the wrong type"),
        (lambda header: header["fields"]["model"]["fields"].update(quantiles=["a"]), "quantiles of"),
        (lambda header: header["fields"]["model"]["fields"].update(horizon=-1), "horizon is -1"),
        (lambda header: header["fields"].pop("schema"), "damaged"),
        (lambda header: header.update(header["fields"]["model"]), "one whole model"),
    ],
)
def test_wrong_content_under_a_right_checksum_is_refused(good, change, words):
    with pytest.raises(ft.InputError, match=words):
        ft.load(rewritten(good, change))


def test_an_oversized_model_is_neither_read_nor_written(good, monkeypatch):
    model = ft.load(good)
    monkeypatch.setattr(modelfile, "MOST_BYTES", 100)
    for action in (ft.load, model.save):
        with pytest.raises(ft.InputError, match="at most 100"):
            action(good)


@pytest.mark.parametrize("cutoff", ["soon", print])
def test_a_model_that_would_not_open_does_not_replace_one_that_does(good, cutoff):
    model, before = copy.copy(ft.load(good)), good.read_bytes()
    object.__setattr__(model, "cutoff", cutoff)
    with pytest.raises(ft.InputError, match="cannot be saved"):
        model.save(good)
    assert good.read_bytes() == before


@SEEDED
@given(st.data())
def test_a_file_cut_or_changed_anywhere_is_refused(good, data):
    content = bytearray(good.read_bytes())
    position = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[position:]
    else:
        content[position] ^= 0x40  # never from one kind of white space to another
    good.with_name("damaged").write_bytes(content)
    with pytest.raises(ft.InputError, match="Cannot open"):
        ft.load(good.with_name("damaged"))


@SEEDED
@given(st.data(), JSON)
def test_any_header_gives_our_own_error_or_a_model_that_saves_again(good, data, value):
    def change(header):
        *parents, key = data.draw(st.sampled_from(places(header)))
        for parent in parents:
            header = header[parent]
        header[key] = value

    try:
        model = ft.load(rewritten(good, change))
    except ft.InputError as error:
        assert str(error).startswith("Cannot open")
    else:
        model.save(good.with_name("again"))
        assert isinstance(ft.load(good.with_name("again")), type(model))
