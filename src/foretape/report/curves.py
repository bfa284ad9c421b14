"""The smaller charts: responses to events, and loss curves."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foretape.report.digits import capital, count, percent, proper
from foretape.report.figures import AMBER, BLUE, GREY, band, colour, figure, line, share_axis, value_axis
from foretape.report.parts import Block, Chart, Figure, Row, Table, Tabs, Text
lazy from foretape.event_study.study import EventResponse
lazy from foretape.forecast.model import Forecaster

MOST_MEMBERS = 2  # of each network, whose curves are drawn


def response_blocks(found: EventResponse) -> list[Block]:
    """A tab for each kind of event, with a chart for each target."""
    kinds: dict[str, list[Block]] = {}
    groups = found.table.groupby(["event", "target"], sort=False)
    for ((kind, target), rows), sentence in zip(groups, found.sentences, strict=True):
        chart = Chart(
            capital(f"{target} around {kind}"), partial(_response, rows), capital(sentence.partition("): ")[2])
        )
        kinds.setdefault(kind, []).append(chart)
    how = "The average response, over all the symbols and net of drift and of unaffected ones, with its 95% interval."
    if found.table["learned"].notna().any():
        how += " The dashed line is what the model learned, as far as it looks ahead."
    return [Text(how, "quiet"), Tabs({kind: [Row(charts)] for kind, charts in kinds.items()})]


def response_table(found: EventResponse) -> Table:
    rows = found.table.rename(columns={"count": "events"}).dropna(axis=1, how="all")
    if not (rows["unit"] == "share").all():
        return Table(rows)
    signed = partial(percent, places=2, sign="+")
    return Table(rows.drop(columns="unit"), formats=dict.fromkeys(["response", "low", "high", "learned"], signed))


def network_losses(fitted: Forecaster) -> list[Block]:
    """The loss curves of a forecaster's networks; an ensemble's are named after its members."""
    members = fitted.predictor.members or {fitted.model: fitted.predictor}
    return [
        loss_chart(f"{proper(model.name)}{f' {at}' * (at > 1)}", curve.steps, curve.training, curve.holdout)
        for model, predictor in members.items()
        for at, curve in enumerate(predictor.curves[:MOST_MEMBERS], 1)
    ]


def loss_chart(name: str, steps: Any, training: Any, holdout: Any) -> Chart:
    x = np.asarray(steps, np.float64)
    traces = [line(x, training, "training", GREY, dash="dot"), line(x, holdout, "holdout", BLUE)]
    return Chart(f"Loss of the {name}", lambda: figure(traces, {"title": {"text": "step"}}, value_axis(holdout)))


def rule(at: float, along: str) -> Sequence[dict[str, Any]]:
    """A dotted line across a chart, at a value of its "x" or "y"."""
    across = "y" if along == "x" else "x"
    place = {f"{along}0": at, f"{along}1": at, f"{across}0": 0, f"{across}1": 1, f"{across}ref": "paper"}
    return [{"type": "line", "line": {"color": colour(GREY, 0.8), "width": 1, "dash": "dot"}, **place}]


def _response(rows: pd.DataFrame) -> Figure:
    x = rows["offset"].to_numpy(np.float64)
    traces = [*band(x, rows["low"], rows["high"], ("low", "high"), BLUE), line(x, rows["response"], "measured", BLUE)]
    if rows["learned"].notna().any():
        traces.append(line(x, rows["learned"], "learned", AMBER, dash="dash"))
    y = share_axis(zeroline=True) if rows["unit"].iloc[0] == "share" else value_axis(rows["response"], zeroline=True)
    title = f"bars after the event ({count(rows['count'].max(), 'event')})"
    return figure(traces, {"title": {"text": title}}, y, shapes=rule(0, "x"), showlegend=True)
