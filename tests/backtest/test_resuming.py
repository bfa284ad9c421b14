import pandas as pd
import pytest

import foretape as ft
from foretape.backtest import scoring

BARS = ft.simulate_market(420, 2)
PLAN = {"start": BARS["time"][300], "refit": 30}
MODEL = ft.HAR(target="volume", horizon=2)


@pytest.fixture
def fits(monkeypatch):
    """The last training time of each fit that is made. A fit past `fits.limit` is interrupted."""

    class Fits(list):
        limit = None

    made, fit_together = Fits(), scoring.fit_together

    def counted(models, panel, *rest):
        if made.limit and panel.time.max() >= made.limit:
            raise KeyboardInterrupt
        made.append(panel.time.max())
        return fit_together(models, panel, *rest)

    monkeypatch.setattr(scoring, "fit_together", counted)
    return made


def test_an_interrupted_command_goes_on_from_its_finished_folds(cli, fits, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    BARS.to_csv(tmp_path / "bars.csv", index=False)
    command = "backtest", tmp_path / "bars.csv", "--start", PLAN["start"].date(), "--refit", 30, "--model", "har"
    whole = cli(*command)
    fits.limit = sorted(fits)[2]
    assert cli(*command)[:2] == (130, "")
    fits.limit = None
    fits.clear()
    resumed = cli(*command)
    assert (len(fits), resumed.out) == (2, whole.out)
    assert "2 of the 4 folds" in resumed.err
    assert not list(tmp_path.glob("foretape/resume/*"))


def test_only_work_with_the_same_inputs_is_reused(fits, tmp_path):
    def fits_needed(model=MODEL, bars=BARS, **changes):
        fits.clear()
        ft.backtest(model, bars, resume=tmp_path, **PLAN | changes)
        return len(fits)

    assert [fits_needed(), fits_needed()] == [4, 0]
    assert fits_needed(bars=BARS.assign(volume=BARS["volume"].mask(BARS.index == 370, 1.0))) == 1
    assert fits_needed(warm=False) == 3
    assert fits_needed(ft.HAR(target="volume", horizon=3)) == 4
    assert fits_needed(events=pd.DataFrame({"date": BARS["time"][10:400:20]})) == 4


def test_a_damaged_checkpoint_is_fitted_again(tmp_path):
    expected = ft.backtest(MODEL, BARS, resume=tmp_path, **PLAN).scores
    for path in sorted(tmp_path.iterdir())[::7]:
        path.write_bytes(path.read_bytes()[:-50])
    pd.testing.assert_frame_equal(ft.backtest(MODEL, BARS, resume=tmp_path, **PLAN).scores, expected, check_exact=True)


def test_a_folder_that_cannot_be_made_costs_only_a_note(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert ft.backtest(MODEL, BARS, resume=tmp_path / "file" / "folder", **PLAN).verdict == "edge"
    assert caplog.text.count("cannot be resumed") == 1
    with pytest.raises(ft.InputError, match="Name a folder"):
        ft.backtest(MODEL, BARS, resume=tmp_path / "file", **PLAN)
