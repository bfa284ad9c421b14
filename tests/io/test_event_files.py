"""Event files as people type and download them."""

import pytest

import foretape as ft


def events_in(tmp_path, text):
    (tmp_path / "F.csv").write_text(text)
    events = ft.read_events(tmp_path / "F.csv").drop(columns="scheduled")
    return [" ".join(map(str, row.dropna())).replace(" 00:00:00", "") for _, row in events.iterrows()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("March 20, 2024\nMay 1, 2024", ["2024-03-20 F", "2024-05-01 F"]),
        ("2024-03-20 - Fed meeting\n2024-05-01: CPI", ["2024-03-20 Fed meeting", "2024-05-01 CPI"]),
        ('["2024-03-20", "2024-05-01"]', ["2024-03-20 F", "2024-05-01 F"]),
        ("Ticker,Period End,Reported\nA,2024-03-31,2024-05-02", ["2024-05-02 F A"]),
        ("TICKER,PENDS,ANNDATS,ANNTIMS\nA,20240331,20240502,16:30:00", ["2024-05-02 F A 16:30"]),
        ("Announcement Date,Effective Date\n2024-03-01,2024-03-18", ["2024-03-18 F 2024-03-01"]),
        ("Pay Date,Ex-Dividend Date,Amount\n2024-05-16,2024-05-10,$0.25", ["2024-05-10 F 0.25"]),
        ("Date,BMO/AMC\n2024-03-20,After Close", ["2024-03-20 F amc"]),
        ("Date,Time GMT\n2024-03-20,18:00", ["2024-03-20 F 18:00 UTC"]),
        ("Date,Time,Zone\n2024-07-20,2pm,EST", ["2024-07-20 F 14:00 America/New_York"]),
        (
            "Date,Time\n2024-03-20,12:30pm\n2024-03-21,All Day\n2024-03-22,Day 1",
            ["2024-03-20 F 12:30", "2024-03-21 F", "2024-03-22 F"],
        ),
        ("symbol,name,date\nA,Agilent,2024-03-20\nT,AT&T,2024-03-21", ["2024-03-20 F A", "2024-03-21 F T"]),
        ("Company,Date\nApple Inc,2024-03-20", ["2024-03-20 F"]),
        ('date,tickers\n2024-03-20,"A, B"\n2024-03-21,*', ["2024-03-20 F A", "2024-03-20 F B", "2024-03-21 F"]),
        ('Release Date,Actual\n"Apr 05, 2024 (Mar)",+25bp', ["2024-04-05 F 25.0"]),
    ],
)
def test_event_files(tmp_path, text, expected):
    assert events_in(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("AAPL,MSFT\n2024-02-01,2024-01-30", "dates in AAPL and MSFT"),
        ("date\nJan 31\nMarch 20\nJune 12", "no year"),
        ("AAPL,2024-03-20,earnings", "needs a header"),
        ("Date,fomc\n2024-03-19,0\n2024-03-20,1\n2024-03-21,0", "0 and 1 in fomc"),
    ],
)
def test_what_would_be_a_guess_is_refused(tmp_path, text, cause):
    with pytest.raises(ft.InputError, match=cause):
        events_in(tmp_path, text)


def test_an_undated_event_is_not_lost_without_a_word(tmp_path, caplog):
    assert len(events_in(tmp_path, "date,event\n2024-03-20,Fed\nTBD,Fed\n2024-06-12,Fed")) == 2
    assert "from row 3" in caplog.text
