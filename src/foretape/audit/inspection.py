"""`audit`: the laws' own checks, pointed at a user's bars, formulas, functions and model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.audit.laws import Examinee, live_equals_batch, no_look_ahead, repeatable
from foretape.audit.leakage import event_values, find_event_foresight, find_foresight, supplied_columns
from foretape.audit.parts import Narrowed, TableFunction
from foretape.core.arrays import distinct
from foretape.core.errors import InputError, note
from foretape.core.plotting import Plottable
from foretape.core.protocols import Fittable, Fitted, HasEvents, ReadsFormulas, Streams, cutoff_of, description_of
from foretape.data.panel import Panel
from foretape.features.computing import Features
from foretape.io.reading import as_panel

# Chance comes first, since it would fail the other two as well.
CHECKS: dict[str, Any] = {"repeatable": repeatable, "look-ahead": no_look_ahead, "live": live_equals_batch}
FINDING_COLUMNS = ["check", "subject", "symbol", "time", "detail"]
FEWEST_BARS, MOST_FINDINGS = 30, 20
ROWS_OF_CUTS = 2_000_000  # cuts × bars, which bounds the work
TRAINING_SHARE = 0.8


@final
@dataclass(frozen=True, eq=False)
class Audit(Plottable):
    """What `audit` found.

    Attributes:
        findings: A row for each fault: `check, subject, symbol, time, detail`.
        checked: What was tried.
        passed: Whether no fault was found.

    Example:
        >>> ft.audit(bars, "sma(close, 20)").passed
        True
    """

    findings: pd.DataFrame
    checked: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return bool(self.findings.empty)

    def __str__(self) -> str:
        lines = [f"{row.check}: {row.detail}." for row in self.findings.itertuples()]
        verdict = "No fault found" if self.passed else f"{len(lines)} fault{'s' * (len(lines) > 1)} found"
        return "\n".join([*lines, f"{verdict}. Checked: {'; '.join(self.checked)}."])

    __repr__ = __str__


def audit(
    bars: Any,
    formulas: str | Callable[..., Any] | Iterable[str | Callable[..., Any]] = (),
    *,
    model: Any = None,
    events: Any = None,
) -> Audit:
    """Look for reading of the future: truncate and perturb later bars, replay live, and test columns and event values.

    Each of `formulas` is a formula, or a function from the bars table to a value or a row for each of its rows.
    `model` is a model to fit on the earlier bars, or a fitted one.

    Parameters:
        bars: A table of bars, or anything that `read` takes.
        formulas: Formulas or functions to audit.
        model: A model to audit.
        events: A table from `read_events`, or a file of events.

    Example:
        >>> ft.audit(bars, lambda table: table["close"].shift(-1)).passed
        False
    """
    panel = as_panel(bars)
    table, times = panel.table(panel.columns), distinct(panel.time)
    if len(times) < FEWEST_BARS:
        raise InputError(f"The bars have {len(times)} times; an audit needs {FEWEST_BARS}. Supply more history.")
    given: list[Any] = [formulas] if isinstance(formulas, str) or callable(formulas) else list(formulas)
    if isinstance(model, Features):
        given, model = [*given, *model.formulas], None
    if isinstance(described := description_of(model), ReadsFormulas):
        given += described.inputs
    texts = list(dict.fromkeys(each for each in given if not callable(each)))
    parts = [*([Features(texts)] if texts else []), *(TableFunction(each) for each in given if callable(each))]

    findings, checked = [], []
    cuts = int(np.clip(ROWS_OF_CUTS // len(panel), 4, 40))
    start = pd.Series(panel.clock.stamps(times))[len(times) // 10]
    for part in parts:
        subject = Examinee(part, table, start, cuts=cuts, live_bars=min(2 * cuts, len(times) // 2))
        findings += _feature_findings(subject)
        count = len(subject.expected.columns) - 2
        checked.append(f"{count} feature{'s' * (count > 1)} at {cuts} cuts{' and live' * isinstance(part, Streams)}")
    if model is not None:
        subject = _model_subject(model, panel, table, events)
        findings += _first_finding(subject, "model")
        checked.append(f"the model at {subject.cuts} cuts and live")
    if supplied := supplied_columns(panel):
        findings += [("foresight", sign.column, None, None, str(sign)) for sign in find_foresight(panel)]
        checked.append(f"{len(supplied)} supplied column{'s' * (len(supplied) > 1)} against later returns")
    if values := event_values(panel, events):
        signs = find_event_foresight(panel, values)
        findings += [("foresight", sign.column, None, None, f"{sign}, and give that as their timing") for sign in signs]
        checked.append(f"the values of {len(values)} kind{'s' * (len(values) > 1)} of event against later returns")
    if not checked:
        raise InputError("There is nothing to audit: no extra columns and no event values. Give formulas or a model.")
    return Audit(pd.DataFrame(findings, columns=FINDING_COLUMNS), tuple(checked))


def _feature_findings(subject: Examinee) -> list[tuple[Any, ...]]:
    """The first fault of each feature. One that is found is set aside, so that it hides no other."""
    findings: list[tuple[Any, ...]] = []
    narrowed = subject
    while len(findings) < MOST_FINDINGS and (found := _first_finding(narrowed, None)):
        findings += found
        if (faulty := found[0][1]) in ("", "symbol", "time"):
            break
        narrowed = replace(subject, part=Narrowed(narrowed.part, faulty))
    return findings


def _first_finding(subject: Examinee, name: str | None) -> list[tuple[Any, ...]]:
    for check, law in CHECKS.items():
        if (law is not live_equals_batch or isinstance(subject.fitted, Streams)) and (breach := law(subject)):
            return [(check, name or breach.column, breach.symbol, breach.time, str(breach))]
    return []


def _model_subject(model: Any, panel: Panel, table: pd.DataFrame, events: Any) -> Examinee:
    times = distinct(panel.time)
    later = times[int(TRAINING_SHARE * len(times)) :]
    if not isinstance(model, Fittable):
        if not isinstance(model, Fitted):
            raise InputError(
                f"A {type(model).__name__} is not a model. Give one such as ft.WaveNet(), or a fitted one."
            )
        unseen = times[len(times) // 2 :]
        if (cutoff := cutoff_of(model)) is not None:
            unseen = unseen[unseen > cutoff]
        if len(unseen) >= FEWEST_BARS:
            later = unseen
        elif isinstance(description_of(model), Fittable):
            note("Too few bars follow the model's cut-off, so one like it is fitted on the earlier bars and audited.")
            events = model.events if events is None and isinstance(model, HasEvents) else events
            model = description_of(model)
        else:
            raise InputError(f"{len(unseen)} bars follow the model's cut-off; an audit needs {FEWEST_BARS}.")
    return Examinee(model, table, pd.Series(panel.clock.stamps(later[:1]))[0], events, tolerance=1e-5, cuts=6)
