"""The tables of a forecaster's summary."""

from collections.abc import Mapping
from typing import Any

from foretape.core.summary import loss_table
from foretape.forecast.predictor import Predictor
from foretape.inputs.schema import InputSchema


def summary_tables(name: str, predictor: Predictor, schema: InputSchema) -> Mapping[str, Any]:
    members = {model.name: member for model, member in predictor.members.items()} or {name: predictor}
    targets = [transform.name for transform in schema.targets]
    weights = [
        {"target": target, "model": model, "centre": centre, "width": (below + above) / 2}
        for output, target in enumerate(targets)
        for model, (centre, below, above) in zip(members, predictor.member_weights(output), strict=False)
    ]
    garch = [
        {"target": target, "alpha": fit.alpha, "gamma": fit.gamma, "beta": fit.beta, "persistence": fit.persistence}
        for member in members.values()
        for target, fit in zip(targets, member.garch_fits, strict=False)
    ]
    losses = loss_table({model: member.curves for model, member in members.items()})
    return {"weights": weights, "garch": garch, "losses": losses}
