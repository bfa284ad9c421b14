import jax
import numpy as np
import pytest

import foretape as ft
from foretape.data.calendar.markets import learn_calendar
from foretape.forecast.pretrained import loss, training
from foretape.forecast.pretrained.echoes import ECHOES, Echoes
from foretape.forecast.pretrained.episodes import Pool
from foretape.forecast.pretrained.inputs import EVENT, Ahead, NetInputRun
from foretape.io.reading import as_panel
from foretape.nets.settings import TrainingState

BARS = ft.simulate_market(500, 20)
QUICK = {"channels": 4, "training": ft.Training(steps=4, checks=2)}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(training, "LANES", 2)
    monkeypatch.setattr(training, "STEPS_A_POOL", 3)


def test_an_interrupted_run_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    whole, checkpoint, save = ft.pretrain(BARS, **QUICK), tmp_path / "progress", TrainingState.save

    def save_and_stop(state, path):
        save(state, path)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(TrainingState, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            ft.pretrain(BARS, checkpoint=checkpoint, **QUICK)
    assert ft.load(checkpoint).step == 2
    with pytest.raises(ft.InputError, match="other bars or settings"):
        ft.pretrain(BARS, checkpoint=checkpoint, seed=1, **QUICK)
    resumed = ft.pretrain(BARS, checkpoint=checkpoint, **QUICK)
    assert whole.layers["to outputs"].any()
    np.testing.assert_equal(resumed.layers, whole.layers)
    np.testing.assert_equal(vars(resumed.curve), vars(whole.curve))


def test_the_command_makes_a_net_that_forecasts_only_from_its_own_cut_off_on(cli, tmp_path):
    (folder := tmp_path / "prices").mkdir()
    BARS.to_parquet(folder / "all.parquet")
    net = tmp_path / "ours.foretape"
    assert cli("pretrain", folder, "--until", "2011-06-01", "--steps", 2, "--channels", 4, "--save", net).code == 0
    assert ft.load(net).cutoff == "2011-06-01" and sorted(tmp_path.iterdir()) == [net, folder]
    options = "--model", "pretrained", "--param", f"weights={net}"
    assert len(cli("forecast", folder, *options).out.splitlines()) == 1 + 20 * 10
    cli("backtest", folder, *options, "--start", "2011-05-01").refused("2011-06-01")
    cli("pretrain", folder, "--resample", "1w", "--save", net).refused("daily bars")


def test_training_in_jax_and_forecasting_in_numpy_give_the_same_quantiles():
    bars = ft.simulate_market(1900 + loss.CHUNK)[1900:]
    net, panel, step, origin = ft.PretrainedNet.shipped(), as_panel(bars), 7, 400
    inputs = NetInputRun(learn_calendar(panel), np.zeros(1, int)).feed(
        panel, np.zeros((len(panel), len(EVENT))), Ahead.none()
    )
    history, age = inputs.history, np.arange(len(panel))
    pool = Pool(inputs.past, inputs.shared, history.value, history.anchor, history.scale, age, age)
    batch = loss.Batch(Pool(*(array[None] for array in pool)), np.full((1, loss.CHUNK - loss.HORIZON, 1), step))
    layers = {name: layer.astype(np.float32) for name, layer in net.layers.items()}
    errors, known = jax.jit(loss.PinballLoss(net.dilations).errors)(layers | {loss.SHAPE: np.zeros((3, 15))}, batch)
    trained = history.value[origin + step, 1] - errors[origin, 0, 1, 7] * history.scale[origin, 1]
    table = ft.Pretrained(target="volume").fit(bars[:20]).forecast(bars[: origin + 1])
    assert known[origin].all()
    assert np.log(table["q50"][step - 1]) == pytest.approx(float(trained), abs=1e-4)


def test_echoes_are_the_values_of_so_many_days_before_and_never_of_days_to_come():
    rng = np.random.default_rng(0)
    days, values = np.sort(rng.choice(2500, 1800, replace=False)), rng.normal(size=(1800, 1))
    later = days[[1500], None] + np.array([3, 120])
    now, ahead = Echoes(1, 1).feed(values, days, np.array([0, 1800]), np.array([1500]), later)
    seen = dict(zip(days[:1501], values[:1501, 0], strict=True))
    for day, found in zip([days[1500], *later[0]], [now[1500], *ahead[0]], strict=True):
        expected = [sum(seen.get(day - lag, 0) for lag in lags) / np.sqrt(len(lags)) for lags in ECHOES]
        np.testing.assert_allclose(found, expected, atol=1e-5)
