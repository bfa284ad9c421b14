import html
import re

import pandas as pd
import pytest

import foretape as ft

HOSTILE = "<script>window.hacked=1</script>"
LINK = "<a href='x'>[red]%{y}"


def words(page):
    """A page's text, without its scripts."""
    return " ".join(html.unescape(re.sub(r"<(script|style)\b.*?</\1>|<[^>]*>", " ", page, flags=re.S)).split())


@pytest.fixture(scope="session")
def bars():
    """Three symbols with awkward names; the first ends on a spike."""
    table = ft.simulate_market(400, 3)
    table.loc[395, ["high", "close"]] *= 1.3
    return table.assign(symbol=table["symbol"].replace({"SIM1": HOSTILE, "SIM2": "=cmd()"}))


@pytest.fixture(scope="session")
def events(bars):
    return ft.read_events(pd.DataFrame({"date": bars["time"][30:400:25], "event": LINK}), scheduled=True)


@pytest.fixture(scope="session")
def surveyed(bars, events):
    return ft.survey(bars, ft.Linear(target=("price", "volume"), horizon=3), events=events)
