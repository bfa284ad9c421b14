import io
import json

import pandas as pd
import pytest

import foretape as ft
from foretape.report.documents import document_of
from foretape.report.parts import charts_in

QUICK = ("--horizon", 2, "--level", 0.9)


def drawn(result, bars=None):
    """A page's opening text, and the titles of its charts, each of which is drawn."""
    document = document_of(result, bars)
    charts = [each for title, blocks in document.sections() for each in charts_in(blocks, "SIM0", title)]
    assert all(chart.draw() for _, chart in charts)
    return " ".join(finding.text for finding in document.findings), [title for title, _ in charts]


def test_saving_appending_and_watching_give_the_backtests_rows(cli, market, market_file, tmp_path, monkeypatch):
    times, model, table, lines = market["time"].unique(), *(tmp_path / n for n in ("m.foretape", "r.csv", "r.jsonl"))
    weights = ("--weights", "sim0=0.6,SIM1=-40%", "--level", 0.95)
    ran = cli("risk", market_file, *QUICK, *weights, "--start", times[-4].date(), "--save", model)
    wanted = pd.read_csv(io.StringIO(ran.out)).drop(columns="truth")
    for count in (2, 1, 1, 0):
        market[market["time"] <= times[-1 - count]].to_csv(part := tmp_path / "part.csv", index=False)
        assert cli("risk", part, "--load", model, "-o", table, "--append").code == 0
    pd.testing.assert_frame_equal(pd.read_csv(table), wanted[4:].reset_index(drop=True), rtol=1e-5)

    market[market["time"] < times[-4]].to_csv(part, index=False)
    for last in (-3, -1):  # the second run resumes
        arrived = market[market["time"].between(times[-4], times[last])].sort_values("time")
        arrived.to_csv(tmp_path / "feed.csv", index=False)
        with (tmp_path / "feed.csv").open() as feed:
            monkeypatch.setattr("sys.stdin", feed)
            assert cli("watch", part, "--load", model, "-o", lines).code == 0
    assert pd.read_json(lines, lines=True)["es"].tolist() == pytest.approx(wanted["es"].tolist(), rel=1e-5)


def test_the_summary_and_the_other_tables(cli, market_file):
    summary = json.loads(cli("risk", market_file, *QUICK, "--start", "2012-01-01", "--capital", 500, "--json").out)
    assert summary["weights"] == {"SIM0": 0.5, "SIM1": 0.5}
    assert [row["step"] for row in summary["tests"]] == [1, 2]
    parts = [row["es_amount"] for row in summary["contributions"] if row["step"] == 2]
    assert sum(parts) == pytest.approx(500 * summary["risk"][-1]["es"])
    assert cli("risk", market_file, *QUICK, "--by", "holding").out.startswith("symbol,weight,origin,step,level,var")


def test_bad_options(cli, market_file):
    cli("risk", market_file, "--weights", "SIM7=1").refused("'SIM7'", "no such symbol")
    cli("risk", market_file, "--level", 99).refused("--level is 99", "0.9999")
    cli("risk", market_file, "--by", "test").refused("--start")
    cli("forecast", market_file, "--horizon", "close").refused("intraday")
    cli("forecast", market_file, "--horizon", "soon").refused("--horizon is 'soon'")
    cli("forecast", market_file, "--paths", 5, "--mean").refused("--paths")


def test_a_saved_forecaster_can_be_asked_for_paths_and_aggregates(cli, market_file, tmp_path):
    cli("forecast", market_file, "--model", "har", "--horizon", 2, "--save", model := tmp_path / "m.foretape")
    assert len(cli("forecast", market_file, "--load", model, "--paths", 3).out.splitlines()) == 1 + 2 * 2 * 3
    ran = cli("forecast", market_file, "--load", model, "--aggregate", "min", "--touch", "-5%")
    assert ran.out.splitlines()[0].endswith("q90,touch_-5%,aggregate")


def test_the_page_leads_with_risk(market):
    result = ft.risk(market, level=0.9, horizon=2, start="2012-01-01")
    said, charts = drawn(result)
    assert said.startswith(
        f"Over 1 trading day, there is a 10% chance of losing more than {result.latest['var'][0]:.2%}"
    )
    assert len(charts) == 4


def test_pages_name_an_aggregate_and_draw_paths(market):
    fitted = ft.HAR(target=["volume", "volatility"], aggregate="sum", horizon=3).fit(market)
    charts = drawn(fitted.forecast(market), market)[1]
    assert [title.rpartition(": ")[2] for title in charts] == ["total volume", "annualised volatility"]
    assert len(drawn(fitted.paths(market, 5), market)[1]) == 2


def test_a_folders_report_names_the_symbols_that_its_portfolio_leaves_out():
    bars = ft.simulate_market(150, 3)[:-20]
    found = ft.survey(bars, ft.Naive(horizon=2), windows=[60])
    assert list(found.risk.fitted.weights) == ["SIM0", "SIM1"]
    section = dict(document_of(found).sections())["Risk"]
    assert "It leaves out SIM2" in section[0].text
