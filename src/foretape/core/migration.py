"""Older model files, rewritten as today's format before they are decoded.

A step works on the header's plain data, and spells out all that its old release took for granted. It must not use the
constants of today's code, which are free to change.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from foretape.core.arrays import Array
from foretape.core.formula_text import from_format_1, may_call_functions

type Node = dict[str, Any]

HOUR = 3_600_000_000
DAY = 24 * HOUR

RENAMED_KINDS = {
    "anomaly.recipe": "anomaly.schema",
    "forecast.channel": "inputs.transform",
    "forecast.coding.classifier": "classify.classifier",
    "forecast.coding.fitted": "classify.fitted",
    "forecast.event_kind": "inputs.event_kind",
    "forecast.plan": "inputs.known",
    "forecast.recipe": "inputs.schema",
}
RENAMED_FIELDS = {
    "anomaly.detector": {"recipe": "schema", "rebuilder": "reconstructor"},
    "classify.fitted": {"recipe": "schema", "trust": "shrinkage"},
    "forecast.calibrator": {"trust": "shrinkage"},
    "forecast.forecaster": {"recipe": "schema"},
    "forecast.regression": {"proven": "validated"},
    "inputs.schema": {"channels": "transforms", "plans": "known"},
}
SCALING = {
    "level_spans": [1, 3, 8, 20, 66, 250],
    "size_spans": [5, 20, 66, 250, 1000],
    "nimble_mix": [0, 0.3, 0.4, 0.2, 0.1],
    "steady_mix": [0, 0, 0.05, 0.3, 0.65],
    "run_spans": [8, 20, 66],
    "warm_up": 8,
    "wildest": 10,
    "typical_span": 66,
    "floor_share": 0.05,
    "limit": 8,
    "effect_spans": [1, 20],
    "event_effect_rate": 0.12,
    "panel_limit": 6,
    "panel_prior": 2,
}
LEVELS = [0.002, 0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.99, 0.998]
KNOTS = [2, 4, 8, 14, 24, 40, 64, 96, 136, 184, 240, 320, 420]
# A series' inputs, and those that were averaged over a panel, as statistics with their spans.
MEANS, VOLATILITIES = ("mean", (1, 3, 8, 20, 66, 250)), ("volatility", (5, 20, 66, 250, 1000))
OF_SERIES = [
    ("innovation", (0,)),
    ("innovation size", (0,)),
    MEANS,
    VOLATILITIES,
    ("missing", (0,)),
    ("run size", (0,)),
]
OF_PANEL: dict[str, list[tuple[str, tuple[int, ...]]]] = {
    "price": [("innovation", (0,)), ("mean", (8, 20, 66)), ("innovation size", (0,)), ("volatility", (5, 20, 250))],
    "volume": [("mean", (1, 3, 8, 66, 250))],
    "range": [("mean", (1, 3, 8, 66, 250))],
}
YEAR = ["year sin 1", "year cos 1", "year sin 2", "year cos 2"]
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
SPECIAL_DAYS = (  # noqa: SIM905 (a list would take twenty lines)
    "before a holiday, after a holiday, between a holiday and a weekend, early close, after an early close, "
    "before an early close, days before Christmas, year end, last day of the year, year start, late summer, "
    "month start, month end, quarter end, mid-quarter month end, option expiry, quarterly expiry, "
    "quarterly expiry week, June index rebalance, bank holiday"
).split(", ")
COMMON_DAYS = [*WEEKDAYS, "late summer", "quarterly expiry week", "year start"]
TIMES_OF_DAY = [f"time of day {wave} {harmonic}" for harmonic in (1, 2, 3, 4, 6) for wave in ("sin", "cos")]


def migrated(header: Node, arrays: dict[str, Array]) -> Node:
    """The header in the latest format. `arrays` are changed in place."""
    for step in STEPS[header["format"] - 1 :]:
        header = step(header, arrays)
    return header


def _from_format_1(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, list):
        return [_from_format_1(item, arrays) for item in value]
    if isinstance(value, str) and may_call_functions(value):
        return {"formula": value, "user_functions": sorted(from_format_1(value).user_functions)}
    if not (isinstance(value, dict) and "kind" in value):
        return value
    kind: str = RENAMED_KINDS.get(value["kind"]) or value["kind"]
    names = RENAMED_FIELDS.get(kind, {})
    fields = {names.get(name, name): _from_format_1(item, arrays) for name, item in value["fields"].items()}
    match kind:
        case "inputs.schema":
            _spell_out_inputs(fields, arrays)
        case "inputs.event_kind":
            reach = max(fields.pop("reach"), KNOTS[2])
            fields["knots"] = [knot for knot in KNOTS if knot <= reach]
        case "data.timeline":
            _add_publication_times(fields, arrays)
        case "forecast.calibrator":
            fields["levels"] = LEVELS
        case "forecast.regression":
            name = fields["garches"]["array"]
            rise, fall, persistence, variance = arrays[name].T
            arrays[name] = np.stack([rise, fall - rise, persistence - (rise + fall) / 2, variance], -1)
        case "forecast.members" | "classify.fitted":
            fields["weights"] = [list(member["map"].values()) for member in fields["weights"]]
        case "anomaly.detector":
            fields["tail"] = _alarm_tail(arrays[fields["held_out"]["array"]], fields["model"]["fields"]["rate"])
        case "anomaly.network":
            fields["weights"] = list(fields["weights"]["map"].values())
    return {"kind": kind, "fields": fields}


def _add_publication_times(timeline: Node, arrays: dict[str, Array]) -> None:
    """An event at midnight had a date alone, unless that is bar number 0, so its value comes after that day."""
    at = arrays[timeline["at"]["array"]]
    when = arrays.pop(timeline["when"]["array"]) if "when" in timeline else at
    when = when if len(when) == len(at) else at
    published = np.where((when % DAY == 0) & (when != 0), np.maximum(at, when) + DAY, at)
    for field, array in {"when": when, "published": published}.items():
        timeline[field] = {"array": (name := f"{timeline['at']['array']}.{field}")}
        arrays[name] = array


def _alarm_tail(held_out: Array, rate: float) -> Node:
    """Format 1 worked its threshold out at each load. This tail has the shape it assumed, and that threshold."""
    if not (count := held_out.size):
        raise ValueError("no held-out scores")
    shape, usual_scale = 0.17, 0.62

    def start_and_width(scores: Array) -> tuple[float, float]:
        median, start = np.quantile(scores, [0.5, 0.9]).tolist()
        return start, (scores.size * (start - median) + 500 * 0.85) / (scores.size + 500)

    def excess(share: float) -> float:
        return float(((0.1 / share) ** shape - 1) / shape)

    start, width = start_and_width(held_out)
    scale, far = usual_scale * width, float(np.mean(held_out > start + 2.8 * width))
    raised = rate + min(far, 0.15 * rate)
    seen = max(raised, min(5 / count, 0.1 / 3))
    weight = (count * seen / 5) ** 4
    observed = float(np.quantile(held_out, 1 - seen)) - scale * excess(seen)
    threshold = (weight * observed + start) / (weight + 1) + scale * excess(raised)
    if far <= 0.055 and raised <= 0.1:
        clean_start, clean_width = start_and_width(np.sort(held_out, None)[: round(count * (1 - far))])
        heaviest = float(np.interp(far, [0.008, 0.02], [0.8, 0.5]))
        threshold = min(threshold, clean_start + heaviest * clean_width * excess(raised))
    widths = np.array([0.4, 1.9])
    low, high = (start + width * widths).tolist()
    above = 0.1 * (1 + shape * widths / usual_scale) ** (-1 / shape)
    near_count = np.sum((held_out > low) & (held_out <= high))
    fields = {"start": threshold - scale * excess(rate), "scale": scale, "shape": shape, "near": [low, high]}
    fields["near_share"] = float(near_count + 600 * (above[0] - above[1])) / (count + 600)
    faults = far if 0.02 <= far <= 0.055 and far * count >= 5 else 0.0
    return {"kind": "anomaly.tail", "fields": fields | {"fault_share": faults, "uses_quantiles": False}}


def _spell_out_inputs(schema: Node, arrays: dict[str, Array]) -> None:
    series = [each["fields"] for each in schema["transforms"]]
    targets = series[: schema["outputs"]]
    has_walk = any(each["span"] == 1 and not each["periods"] for each in targets)
    terms, flags = _calendar_terms(schema["calendar"]["fields"], arrays)
    by_time = [_input("calendar", statistic=term, identifies_date=term in (*YEAR, "day of month")) for term in terms]

    past = [each for one in series for each in _statistics("series", one["name"], OF_SERIES)]
    past += [_input("formula", name) for name in schema.pop("formula_names")]
    past += [each for each in by_time if not each["identifies_date"]]
    shared, by_step = [], []
    for one in series if schema["pools_symbols"] else ():
        shared += _statistics("panel", one["name"], OF_PANEL.get(str(one["name"]), ()))
    shared += [_input("formula", name) for name in schema.pop("shared_formula_names")]
    flagged = [_input("calendar", statistic="effect")] * bool(flags)
    for kind in (each["fields"] for each in schema["kinds"]):
        name, has_values = kind["name"], bool(kind["value_spread"])
        shapes = _statistics("event", name, [("flag", range(3)), ("response", kind["knots"][1:-1])])
        past += shapes + [_input("event", name)] * has_values
        shapes += [each | {"summed": True} for each in shapes if has_walk]
        shapes += [each | {"by_value": True} for each in shapes if has_values]
        by_step += [*shapes, _input("event", name, statistic="bar before")]
        flagged.append(_input("event", name, statistic="effect"))
    for name in (each["fields"]["name"] for each in schema["known"]):
        past.append(_input("known", name))
        by_step += [_input("known", name), _input("known", name, summed=True)]
    effects = [each | {"target": target["name"]} for each in flagged for target in targets]
    past += [each | {"span": span} for each in effects for span in (1, 20)]
    by_step += effects
    for target in (each for each in targets if each["periods"]):
        by_step += _statistics("season", target["name"], [("seasonal change", (0,)), ("seasonal error", (0,))])

    layout = {"past": past, "shared": shared, "by_time": by_time, "by_step": by_step}
    nodes = {part: [{"kind": "inputs.input", "fields": each} for each in inputs] for part, inputs in layout.items()}
    schema["layout"] = {"kind": "inputs.layout", "fields": nodes}
    schema["scaling"] = {"kind": "inputs.scaling", "fields": SCALING}
    schema["flag_rates"] = {"map": {flag: 0.01 if flag in COMMON_DAYS else 0.06 for flag in flags}}


def _calendar_terms(calendar: Node, arrays: dict[str, Array]) -> tuple[list[str], list[str]]:
    """The calendar's inputs, and the flags among them whose effects were tracked."""
    if calendar["clock"]["fields"]["kind"] == "count":
        return [], []
    spacing = calendar["spacing"]
    open_days = arrays[calendar["slots"]["array"]] // DAY if calendar["rule"] == "weekly" else range(7)
    flags = [name for number, name in enumerate(WEEKDAYS) if number in open_days] + SPECIAL_DAYS
    terms = YEAR * (spacing >= HOUR) + ["day of month", *flags] * (spacing <= DAY) + TIMES_OF_DAY * (spacing < DAY)
    return terms, flags * (spacing == DAY)


def _statistics(source: str, name: str, spans: Iterable[tuple[str, Iterable[int]]]) -> list[Node]:
    return [_input(source, name, statistic=statistic, span=span) for statistic, its in spans for span in its]


def _input(source: str, name: str = "", **fields: Any) -> Node:
    return {"source": source, "name": name, **fields}


STEPS: tuple[Callable[[Any, dict[str, Array]], Any], ...] = (_from_format_1,)
