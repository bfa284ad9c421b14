"""A backtest's sections: the verdicts, the scores against the baselines, calibration and the inputs."""

from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from foretape.report.digits import capital, listing, percent, proper
from foretape.report.fans import next_bar_rows, zooms
from foretape.report.figures import (
    BLUE,
    GREY,
    Trace,
    colour,
    error_bars,
    figure,
    line,
    literal,
    marks,
    share_axis,
    styled,
)
from foretape.report.forecasts import task_settings
from foretape.report.parts import Block, Chart, Figure, Finding, Findings, Row, Section, Table, Tabs, Text
from foretape.report.subject import Subject
lazy from foretape.backtest.comparisons import Comparison
lazy from foretape.backtest.coverage import coverage_sentence
lazy from foretape.backtest.results import Backtest
lazy from foretape.backtest.verdicts import Verdict

REFERENCE = "naive"
MOST_INPUTS = 10
METHOD = (
    "A forecast was made at every {unit} from {start} on, from earlier ones alone. An edge means that the gain's "
    "95% interval lies above zero. Pinball loss scores the whole fan, so a model can save some on a price by its "
    "width, with no call on direction."
)
DRIFT = "In a rising market, always calling up is right over half the time. Compare with the baselines, not with 50%."


def topic_of(verdict: Verdict, subject: Subject) -> str:
    return f"{subject.name(verdict.target, quoted=True)} {'direction' if verdict.on_direction else 'forecast'}"


def badge(found: Comparison) -> str:
    """A test that is too short to find an edge does not show that there is none."""
    return "unproven" if np.isfinite(found.gain) and not np.isfinite(found.low) else found.verdict


def verdict_findings(tested: Backtest) -> list[Finding]:
    named, subject = len(tested.models) > 1, Subject(tested.panel)
    findings = []
    for target in tested.targets:
        for name in tested.models:
            each = tested.verdicts_by_model[name][target]
            said = _sentence(name, each.headline) + far_off_sentence(each)
            said += f" {each.hint}" * bool(each.hint)
            findings.append(Finding(topic_of(each, subject) + f", {name}" * named, said, badge(each.headline)))
    return findings


def backtest_settings(tested: Backtest) -> dict[str, object]:
    found = tested.summary()
    task = task_settings(Subject(tested.panel), list(tested.targets), found["horizon"])
    models = listing([proper(name) for name in tested.models])
    return {"model": models, **task, "tested from": found["start"].replace("T", " "), "fits": f"{found['folds']:,}"}


def score_table(tested: Backtest, target: str | None = None) -> Table:
    rows = tested.scores if target is None else tested.scores[tested.scores["target"] == target]
    names = {"pinball": "pinball loss", "mae": "MAE", "rmse": "RMSE", "mase": "MASE", "coverage": "inside the band"}
    names |= {"direction": "right direction", "cases": "cases"}
    shown = rows[[*["target"] * (target is None), "model", *names]].rename(columns=names).dropna(axis=1, how="all")
    return Table(shown, formats={"cases": "{:,}".format, "inside the band": percent, "right direction": percent})


def backtest_sections(tested: Backtest) -> list[Section]:
    by, subject = cache(tested.scores_by), Subject(tested.panel)

    def about(target: str) -> list[Block]:
        verdict, gain = tested.verdicts[target], "Loss saved over the naive forecast; higher is better."
        charts = [
            Chart("By step", lambda: _gains(by("step"), "step", target, tested, f"{subject.unit}s ahead"), gain),
            Chart("Over time", lambda: _gains(by("period"), "period", target, tested), gain),
            Chart("Calibration", partial(_calibration, tested, target), "Honest quantiles lie on the dotted line."),
        ]
        scores = score_table(tested, target)
        blocks: list[Block] = [Findings(_details(verdict)), Row(charts), scores]
        if verdict.miscovered:
            blocks += _far_off(tested, target)
        if verdict.on_direction and "right direction" in scores.rows:
            blocks.append(Text(DRIFT, "quiet"))
        if target == "return":
            blocks.append(Table(tested.breaches().drop(columns="target"), "Breaches at the last step"))
        return blocks

    copies = [
        Finding(subject.name(target), capital(f"{each.lagged_copy}.")) for target, each in tested.verdicts.items()
    ]
    why = "A forecast can seem to track a series just by repeating its last value. Is this one only such a copy?"
    method = METHOD.format(unit=subject.unit, start=backtest_settings(tested)["tested from"])
    zoom = zooms(lambda: next_bar_rows(tested.forecast_blocks()), subject)
    tabs, pooled = Tabs({subject.name(target): about(target) for target in tested.targets}), together(subject)
    return [
        Section("Backtest", [*pooled, Text(method, "quiet"), tabs]),
        Section("Lagged copy", [Text(why, "quiet"), *pooled, Findings(copies), zoom]),
    ]


def input_blocks(tested: Backtest) -> list[Block]:
    how = "How much the test's loss rises when an input is shuffled. Unless its interval clears zero, it may be chance."
    subject = Subject(tested.panel)
    charts = [Chart(f"Inputs for {subject.name(each)}", partial(_importance, tested, each)) for each in tested.targets]
    if tested.importance.empty or not tested.importance["importance"].any():
        return [Text("No input changes this model's forecasts, so there is nothing to draw.", "absent")]
    return [*together(subject), Text(how, "quiet"), Row(charts)]


def together(subject: Subject) -> list[Block]:
    """A heading for figures that would otherwise seem to be the chosen symbol's."""
    symbols = len(subject.symbols)
    return [Text(f"{'Both' if symbols == 2 else f'All {symbols:,}'} symbols together", "name")] * (symbols > 1)


def far_off_sentence(verdict: Verdict) -> str:
    """It belongs beside any pooled figure of coverage, which would hide these symbols and hours."""
    return f" {coverage_sentence(verdict.miscovered, verdict.nominal_coverage)}".rstrip()


def _far_off(tested: Backtest, target: str) -> list[Block]:
    rows = tested.coverage[(tested.coverage["target"] == target) & tested.coverage["far_off"]]
    shown = rows[["group", "model", "coverage", "cases"]].rename(columns={"group": "symbol or hour"})
    return [Text(far_off_sentence(tested.verdicts[target]).strip()), Table(shown, "Where the band is far off")]


def _sentence(model: str, found: Comparison) -> str:
    return capital(f"{found}." if np.isnan(found.gain) else f"the {proper(model)} model has {found}.")


def _details(verdict: Verdict) -> list[Finding]:
    parts = {
        "Direction" if verdict.on_direction else "Simple baselines": verdict.headline,
        "Width of the band": verdict.band,
        "Fitted baselines": verdict.baseline,
        "The raw series": verdict.raw,
    }
    return [Finding(topic, _sentence(verdict.model, each), badge(each)) for topic, each in parts.items() if each]


def _gains(scores: pd.DataFrame, by: str, target: str, tested: Backtest, title: str = "") -> Figure:
    rows = scores[scores["target"] == target]
    losses = rows.pivot(index=by, columns="model", values="pinball").reindex(rows[by].unique())
    traces = []
    for position, name in enumerate(
        name for name in rows["model"].unique() if name != REFERENCE or name in tested.models
    ):
        saved = 1 - losses[name] / losses[REFERENCE].where(losses[REFERENCE] > 0)
        trace = line(
            losses.index.tolist(), saved, name, width=2.6 if name in tested.models else 1.2, **styled(position)
        )
        traces.append(trace | ({"mode": "lines+markers"} if len(losses) < 3 else {}))
    x: dict[str, Any] = {"type": "category", "nticks": 10 if by == "step" else 4}
    x |= {"title": {"text": title}} if title else {}
    return figure(traces, x, share_axis(zeroline=True, rangemode="tozero"), showlegend=True)


def diagonal() -> Trace:
    return line([0, 1], [0, 1], "", GREY, 1, "dot", showlegend=False, hoverinfo="skip")


def _calibration(tested: Backtest, target: str) -> Figure:
    traces = [diagonal()]
    models = tested.calibration[tested.calibration["target"] == target].groupby("model", sort=False)
    for position, (name, rows) in enumerate(models):
        rgb = styled(position)["rgb"]
        bounded = rows.where(rows["high"] - rows["low"] < 1)  # a short test gives no interval
        bars = error_bars(rows["observed"], bounded["low"], bounded["high"], rgb)
        traces.append(marks(rows["level"].to_numpy(), rows["observed"], name, rgb, size=5, error_y=bars))
    x, y = (share_axis(title={"text": text}, range=[0, 1], dtick=0.2) for text in ("quantile", "outcomes below it"))
    return figure(traces, x, y, showlegend=len(traces) > 2)


def _importance(tested: Backtest, target: str) -> Figure:
    table = tested.importance
    rows = table[(table["target"] == target) & (table["model"] == tested.models[0])].head(MOST_INPUTS)[::-1]
    bars = {
        "type": "bar",
        "orientation": "h",
        "name": "",
        "x": rows["importance"].to_numpy(),
        "y": [literal(name, 22) for name in rows["input"]],
        "marker": {"color": colour(BLUE, 0.55), "line": {"width": 0}},
        "error_x": error_bars(rows["importance"], rows["low"], rows["high"], GREY),
    }
    x = share_axis(zeroline=True, zerolinecolor=colour(GREY, 0.6), nticks=5)
    return figure([bars], x, {"type": "category", "showgrid": False, "dtick": 1}, hovermode="closest", bargap=0.35)
