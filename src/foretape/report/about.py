"""How every page about some bars opens: its answer, its symbols and dates, its settings, and any serious fault."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from foretape.data.panel import Panel
from foretape.data.quality.faults import SERIOUS, find_faults
from foretape.report.digits import count, listing, time_text
from foretape.report.parts import Document, Finding, Section, Table
from foretape.report.subject import Subject

MOST_NAMED = 3
NO_FAULTS = pd.DataFrame({"serious": pd.Series(dtype=bool)})


def with_bars(document: Document, panel: Panel) -> Document:
    """For a result that does not hold the bars as they were read: their faults and, if it lacks them, their dates."""
    if not document.subtitle:
        subject = Subject(panel)
        document = replace(document, title=f"{document.title}: {title_of(subject.symbols)}", subtitle=subject.extent)
    return replace(document, findings=[*document.findings, *fault_findings(find_faults(panel, serious_only=True))])


def document_about(
    kind: str,
    panel: Panel,
    findings: Sequence[Finding],
    sections: Callable[[], Sequence[Section]],
    *,
    settings: Mapping[str, object] | None = None,
    table: Table | None = None,
    by_symbol: bool = True,
    faults: pd.DataFrame | None = None,
) -> Document:
    """The first of the `findings` is the page's answer. Without `by_symbol`, the page offers no choice of symbol.

    `faults` are those of the bars, where the caller has found them already. Bars that have been reworked, as for
    trading, would show false ones, so they take NO_FAULTS.
    """
    subject = Subject(panel)
    faults = find_faults(panel, serious_only=True) if faults is None else faults
    return Document(
        title=f"{kind}: {title_of(subject.symbols)}" if kind else title_of(subject.symbols),
        subtitle=subject.extent,
        findings=[*findings, *_ended(subject), *fault_findings(faults)],
        sections=sections,
        symbols=subject.symbols if by_symbol else (),
        table=table,
        settings=settings or {},
        knows_faults=faults is not NO_FAULTS,
    )


def title_of(symbols: Sequence[str]) -> str:
    return " and ".join(symbols) if 0 < len(symbols) <= 2 else count(len(symbols), "symbol")


def _ended(subject: Subject) -> list[Finding]:
    names = [f"{symbol} ({date})" for symbol, date in subject.ended.items()]
    text = f"The bars of {listing(names, MOST_NAMED)} stop early, so they say nothing of the present."
    return [Finding("Ended", text)] * bool(names)


def fault_findings(faults: pd.DataFrame) -> list[Finding]:
    faults = faults[faults["serious"]]
    named = [
        f"{each.symbol} has a {SERIOUS[each.kind]} up to {time_text(each.end)}"
        for each in faults.head(MOST_NAMED).itertuples()
    ]
    more = f"; and {count(len(faults) - len(named), 'more serious fault')}" * (len(faults) > len(named))
    text = f"{'; '.join(named)}{more}. That may distort the results. Nothing was repaired."
    return [Finding("Data", text, "caution")] * bool(named)
