import jax
import numpy as np
import pytest

import foretape as ft
from foretape.nets.bands import BandNet
from foretape.nets.encoders import DenseEncoder, LSTMEncoder, WaveNetEncoder
from foretape.nets.layers import Affine
from foretape.nets.running import BandRun, by_blocks
from foretape.nets.training import train
from foretape.nets.weights import weights_of, with_weights

RNG = np.random.default_rng(0)
ENCODERS = [WaveNetEncoder(3, 4, (1, 2, 4), RNG), LSTMEncoder(3, 4, 2, 256, RNG), DenseEncoder(3, (5, 4), RNG)]


def encode(encoder, x):
    return np.asarray(jax.jit(lambda x: encoder(x[:, None], encoder.blank(1))[0])(x))[:, 0]


def test_wavenet_matches_a_slow_twin():
    encoder, x = ENCODERS[0], RNG.normal(size=(20, 3)).astype(np.float32)
    hidden = skips = x @ encoder.entry.weight + encoder.entry.bias
    for block in encoder.blocks:
        earlier = np.array([hidden[t - block.dilation] if t >= block.dilation else np.zeros(4) for t in range(20)])
        both = np.hstack([earlier, hidden]) @ block.convolution.weight + block.convolution.bias
        out = (np.tanh(both[:, :4]) / (1 + np.exp(-both[:, 4:]))) @ block.outputs.weight + block.outputs.bias
        hidden, skips = hidden + out[:, :4], skips + out[:, 4:]
    np.testing.assert_allclose(encode(encoder, x), skips, atol=1e-5)


@pytest.mark.parametrize(("encoder", "reach"), [*zip(ENCODERS, [7, 259, 0], strict=True)])
def test_an_input_reaches_forward_only_and_as_far_as_claimed(encoder, reach):
    x = np.zeros((300, 3), np.float32)
    poked = x.copy()
    poked[40] = 3
    changed = np.flatnonzero(np.abs(encode(encoder, poked) - encode(encoder, x)).max(1) > 1e-5)
    assert (changed[0], changed[-1]) == (40, 40 + reach)


@pytest.mark.parametrize("lengths", [(300,), (300, 7, 40), (40,) * 101], ids=["one", "few", "wide"])
@pytest.mark.parametrize("encoder", ENCODERS[:2])
def test_state_carries_across_blocks_of_uneven_series(encoder, lengths, monkeypatch):
    monkeypatch.setattr("foretape.nets.running.MOST_NUMPY_ROWS", 200)  # so that NumPy and JAX take turns
    series = [RNG.normal(size=(length, 3)).astype(np.float32) for length in lengths]
    run, found = BandRun(BandNet(encoder, 2, 4, 1, RNG), len(series)), [[] for _ in series]
    for start, stop in [(0, 5), (5, 6), (6, 290), (290, 300)]:
        parts = [x[start:stop] for x in series]
        offsets = np.cumsum([0, *map(len, parts)])
        for collected, part in zip(found, np.split(run.encode(np.vstack(parts), offsets), offsets[1:-1]), strict=True):
            collected.append(part)
    for x, collected in list(zip(series, found, strict=True))[-3:]:
        np.testing.assert_allclose(np.vstack(collected), encode(encoder, x), atol=1e-5)


@pytest.mark.parametrize("rows", [0, 1, 5, 300, 20_000])
def test_blocks_have_few_shapes_and_lose_no_row(rows):
    shapes, x = set(), np.arange(rows, dtype=float)
    np.testing.assert_array_equal(by_blocks(lambda part: shapes.add(len(part)) or 2 * part, (x,)), 2 * x)
    assert len(shapes) == 1
    assert shapes <= {1, 64, 2048}


def squared_error(net, batch):
    return ((net(batch[0]) - batch[1]) ** 2).mean()


X = RNG.normal(size=(64, 2)).astype(np.float32)
Y = X @ np.array([[1.0], [-2.0]], np.float32)


def fit(holdout, labels=Y):
    training = ft.Training(learning_rate=0.05, weight_decay=0)
    return train(Affine(2, 1, RNG, gain=0), squared_error, lambda: (X, labels), holdout, training, default_steps=400)


def test_training_finds_the_weights():
    np.testing.assert_allclose(fit([(X, Y)])[0].weight[:, 0], [1, -2], atol=0.02)


def test_training_stops_early_and_keeps_the_best_weights():
    net, curve = fit([(X, -Y)])
    assert curve.steps[-1] < 400
    assert float(squared_error(net, (X, -Y))) == pytest.approx(curve.holdout.min(), rel=1e-5)


def test_a_net_that_would_output_nan_is_an_error():
    with pytest.raises(ft.InputError, match="diverged"):
        fit([], Y * np.nan)


def test_weights_of_another_shape_are_refused():
    with pytest.raises(ft.InputError, match="do not fit"):
        with_weights(Affine(2, 1, RNG), weights_of(Affine(3, 1, RNG)))
