import gzip
import io
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import foretape as ft
from foretape.data.clock import Clock
from foretape.io.readers import files, table
from foretape.io.reading import as_panel


@pytest.fixture
def file(tmp_path):
    def write(content, name="x.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def iso(bars):
    return [time.isoformat() for time in bars["time"]]


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_a_clean_frame_is_not_copied_and_cannot_be_changed(market):
    bars = market.assign(signal=1.0)
    bars.loc[5, bars.columns[2:]] = np.nan
    panel = as_panel(bars)
    assert len(panel) == len(bars) and "signal" in panel.columns
    assert np.shares_memory(panel.columns["close"], bars["close"].to_numpy())
    result = panel.table({})
    result.loc[0, ["symbol", "time"]] = ["other", pd.Timestamp("1999")]
    assert bars.loc[0, "symbol"] == "SIM0" and bars.loc[0, "time"] == market.loc[0, "time"]
    assert_frame_equal(ft.read(bars.sample(frac=1, random_state=0)), bars)


@pytest.mark.parametrize(
    "convert",
    [
        lambda bars: bars[::-1],
        pl.from_pandas,
        lambda bars: pl.from_pandas(bars).lazy(),
        pa.Table.from_pandas,
        lambda bars: bars.set_index(["symbol", "time"]),
        lambda bars: bars.astype({"symbol": "category"}),
        lambda bars: bars.rename(columns=str.title).pivot(index="Time", columns="Symbol"),
        lambda bars: bars.pivot(index="time", columns="symbol").swaplevel(axis=1),
        lambda bars: bars.assign(time=bars["time"].dt.tz_localize("Asia/Tokyo")),
        lambda bars: {name: rows.drop(columns="symbol") for name, rows in bars.groupby("symbol")},
    ],
)
def test_objects_read_alike(market, convert):
    bars = ft.read(convert(market))
    assert_frame_equal(bars, market)
    bars.loc[0, "close"] = 0.0  # the table is the user's own
    assert market.loc[0, "close"] > 0


def test_columns_of_lists_and_spans_are_passed_over(market):
    odd = market.assign(tags=[[1]] * len(market), raw=b"x", age=pd.Timedelta("1h"))
    assert_frame_equal(ft.read(odd), market)


def test_a_column_of_any_name_may_tell_series_apart_but_no_price_does(market):
    assert_frame_equal(ft.read(pl.from_pandas(market).rename({"symbol": "fund"})), market)
    quotes = pd.DataFrame({"time": pd.date_range("2024", periods=9, freq="s").repeat(2), "bid": [1.5, 2.5] * 9})
    assert ft.read(quotes, resample="1min")["symbol"].tolist() == ["series"]


def test_arrays_are_numbered():
    assert ft.read(np.array([3.0, 1.0])).to_dict("list") == {"symbol": ["series"] * 2, "time": [0, 1], "close": [3, 1]}
    assert ft.read(np.array([[1.0, 5.0], [2.0, 6.0]]))["close"].tolist() == [1, 2, 5, 6]
    assert ft.read(pd.Series([1.0], pd.PeriodIndex(["2020-03"], freq="M"), name="GDP")).iloc[0].tolist() == [
        "GDP",
        pd.Timestamp("2020-03-01"),
        1,
    ]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".json"])
def test_own_output_reads_back(cli, market_file, market, tmp_path, suffix):
    assert cli("check", market_file, "-o", tmp_path / f"out{suffix}").code == 0
    assert_frame_equal(ft.read(tmp_path / f"out{suffix}"), market)


def test_folders_archives_and_partitions(file, tmp_path, market):
    file(gzip.compress(b"Date,Close,Adj Close\n2024-01-02,10,9"), "in/BRK.B.CSV.gz")
    file(zipped({"2023/B.csv": "Date,Close\n2023-12-29,4", "B.txt": "Status report"}), "in/old.zip")
    file("Date,Close\n2024-01-02,5", "in/deep/B.csv")
    file("About these files", "in/README.txt")
    panel = as_panel(tmp_path / "in")
    assert (panel.symbols, panel.column("price").tolist()) == (("B", "BRK.B"), [4, 5, 9])
    market.to_parquet(tmp_path / "set", partition_cols=["symbol"])
    assert_frame_equal(ft.read(tmp_path / "set"), market)


def test_a_symbol_with_no_adjusted_close_gets_its_close(file):
    rows = "symbol,date,close,adj_close\nA,2024-01-02,4,3\nA,2024-01-03,5,\nB,2024-01-02,7,"
    np.testing.assert_array_equal(ft.read(file(rows))["adj_close"], [3, 3.75, 7])


def test_standard_input(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"ds,y\n2024-01-02,1.5\n")))
    assert cli("check", "-").out == "symbol,time,close\nseries,2024-01-02,1.5\n"


def test_a_large_file_is_mapped_and_may_turn_untidy_late(file, market, monkeypatch):
    monkeypatch.setattr(files, "WORTH_MAPPING", 1000)
    assert_frame_equal(ft.read(file(market.to_csv(index=False) + "\n,,,,,,\nSource: a vendor\n")), market)


def test_a_file_of_several_blocks_is_whole_and_the_users_own(file):
    bars = ft.simulate_market(3000, 9)
    bars.loc[20_000:, "volume"] = np.nan
    path = file(bars.to_csv(index=False))
    assert_frame_equal(ft.read(path), bars)
    twice = ft.read(path, columns={"open": "close", "close": "close"})
    twice.loc[0, ["open", "high"]] = 0.0
    assert twice.loc[0, "close"] == bars.loc[0, "close"]


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the data"])
    for name, close in (("A", 1.5), ("B", 2)):
        sheet = book.create_sheet(name)
        for row in ([], [None, "Date", "Close"], [None, pd.Timestamp("2024-01-02"), close]):
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    assert ft.read(tmp_path / "book.xlsx")[["symbol", "close"]].to_numpy().tolist() == [["A", 1.5], ["B", 2]]
    assert ft.read(tmp_path / "book.xlsx", sheet="b")["close"].tolist() == [2]
    book["A"]["XFD1000000"] = 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(ft.InputError, match="cells, the limit"):
        ft.read(tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    ("text", "words", "options", "expected"),
    [
        (
            "Date,Close\n01/02/2020,1\n01/03/2020,2",
            ["01/02/2020", "--date-order"],
            ["--date-order", "dmy"],
            "2020-03-01,2",
        ),
        ("Date;Close\n2020-01-02;1,234", ["'1,234'", "--decimal"], ["--decimal", ","], "1.234"),
        (
            "Date,Close\n2020-01-02,1\n2020-01-02,2",
            ["rows 2 and 3", "--repeats"],
            ["--repeats", "last"],
            "2020-01-02,2",
        ),
        (
            "id,foil,price,date\n"
            + "".join(f"a,{foil},{foil + 1},2020-01-0{day}\n" for day in "234" for foil in (0, 1)),
            ["rows 2 and 3", "--symbol id,foil"],
            ["--symbol", "ID,foil"],
            "a_1,2020-01-04,2",
        ),
    ],
)
def test_what_a_file_cannot_settle_names_the_option_that_does(cli, file, text, words, options, expected):
    cli("check", file(text)).refused("x.csv", *words)
    assert cli("check", file(text), *options).out.strip().endswith(expected)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", ["empty"]),
        ("Date,Close\n", ["no rows"]),
        ("Date,Close\n2020-01-02,1\n\n2020-01-03,about 2\n2020-01-06,3", ["row 4", "'about 2'", "not a number"]),
        ("Date,Close\n2020-01-02,1\n2020-02-30,2\n2020-03-02,3", ["row 3", "'2020-02-30'"]),
        ("Date,Close\n2020-01-02,1\n,2\n2020-01-06,3", ["row 3", "not a date"]),
        ("Date,Close\n13/01/2020,1\n01/14/2020,2\n15/01/2020,3", ["row 3", "'01/14/2020'"]),
        ("Date,Close\nsoon,1\nlater,2", ["row 2", "'soon'"]),
        ("Date,Close\n2020-01-02,1\n2020-01-03,1,200.5\n2020-01-06,3", ["row 3", "3 cells", "quotes"]),
        ("Date,Ticker,Close\n2020-01-02,A,1\n2020-01-03,,2", ["row 3", "symbol"]),
        ("Date,Close\n2020-01-02 10:00+01:00,1\n2020-01-02 11:00,2", ["row 3"]),
        ("Date,Open,Close\n2020-01-02,1,2\nDate,Close,Open\n2020-01-03,4,3", ["row 3", "second header"]),
        ("2020-0102,1\n2020-01-03,5\n2020-01-06,3", ["row 1"]),
        ('{"Note": "Too many calls"}', ["Too many calls"]),
        (
            "Date,Close\n2024-08-03,1\n2024-11-03,1\n2024-12-03,1\n13/03/2024,1\n14/03/2024,1\n15/03/2024,1",
            ["swapped day and month"],
        ),
        ("<!DOCTYPE html><html>", ["web page"]),
        (gzip.compress(b"Date,Close\n" * 99, mtime=0)[:30], ["cut short"]),
        (b"PK\3\4 and no more", ["damaged"]),
        (zipped({"inner.zip": zipped({"a.csv": "1"})}), ["archive inside"]),
    ],
)
def test_bad_files_get_one_clear_error(cli, file, content, words):
    cli("check", file(content)).refused("x.csv", *words)


def test_limits(cli, file, monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED", 1000)
    cli("check", file(zipped({"a.csv": "1\n" * 500_000}))).refused("200 times", "limit")
    cli("check", file(gzip.compress(b"1\n" * 500_000))).refused("200 times", "limit")
    cli("check", file("1," * (table.MOST_COLUMNS + 1) + "1")).refused("columns", "limit")
    cli("check", file("1" * (9 << 20))).refused("line longer", "limit")


def test_skip_bad_names_the_file(cli, file, tmp_path):
    file("Date,Close\n2020-01-02,1", "in/good.csv"), file("", "in/bad.csv")
    cli("check", tmp_path / "in").refused("bad.csv")
    ran = cli("check", tmp_path / "in", "--skip-bad")
    assert (ran.code, ran.out.count("\n")) == (0, 2) and "bad.csv" in ran.err
    assert cli("check", tmp_path / "in", "--skip-bad", "--strict").code == 1


def test_overrides(cli, file):
    path = file("made,sold,bid,ask\n2020-01-02,2021-05-06,1,2")
    assert cli("check", path, "--time", "sold", "--column", "close=ask").out.split()[1] == "x,2021-05-06,2,1"
    cli("check", path, "--column", "close=asc").refused("'asc'", "ask")
    cli("check", path, "--tz", "New York").refused("time zone")


def test_exact_repeats_and_empty_series_are_noted(file, caplog):
    bars = ft.read(file("date,symbol,close\n2020-01-02,A,1\n2020-01-02,A,1\n2020-01-02,B,"))
    assert len(bars) == 1 and "dropped 1 repeated row" in caplog.text and "1 empty series: B" in caplog.text


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        ("date,close\n16:00,3\n2020-01-02,1\n2020-01-03,2", "16:00 3"),
        ("symbol,date,close\nA,2020-01-02,1\nA;2020-01-06;3\nA,2020-01-03,2\nA,2020-01-03,2", "A;2020-01-06;3"),
    ],
)
def test_no_row_is_lost_without_a_word(file, caplog, text, left_out):
    assert ft.read(file(text))["close"].tolist() == [1, 2] and left_out in caplog.text


def test_kept_repeats_stay_in_file_order(file):
    rows = [f"2020-01-02 {time},{value}" for value, time in enumerate(["01:00", "02:00", "01:00", "02:00", "03:00"])]
    bars = ft.read(file("\n".join(["timestamp,value", *rows])), repeats="keep")
    assert bars["close"].tolist() == [0, 1, 2, 3, 4] and as_panel(bars).columns["close"].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("step", [1, -1])
def test_the_hour_that_autumn_repeats(file, step):
    times = pd.date_range("2023-11-05 00:30", periods=6, freq="30min", tz="America/New_York")
    expected = [time.isoformat() for time in times]
    for texts, tz in ((expected, None), ([text[:19] for text in expected], "America/New_York")):
        rows = [f"{text},{number}" for number, text in enumerate(texts)][::step]
        bars = ft.read(file("\n".join(["time,close", *rows])), tz=tz)
        assert iso(bars) == expected and bars["close"].tolist() == list(range(6))


@pytest.mark.parametrize(
    ("days", "first"),
    [
        ((14, 15, 16, 17), "2024-01-15T00:00:00"),  # Sunday evening opens Monday
        ((15, 16, 17, 18, 19), "2024-01-15T00:00:00"),  # the closes of Monday to Friday
        ((12, 13, 14, 15), "2024-01-12T22:00:00+00:00"),  # all week, so nothing shows whose days they are
    ],
)
def test_an_evening_stamp_never_dates_a_bar_early(file, days, first):
    rows = "".join(f"2024-01-{day}T22:00:00Z,1\n" for day in days)
    assert iso(ft.read(file("time,close\n" + rows)))[0] == first


def test_files_with_and_without_a_zone_need_tz(file):
    paths = [file("time,close\n2024-01-02 10:00,1", "a.csv"), file("time,close\n2024-01-02 10:00Z,1", "b.csv")]
    with pytest.raises(ft.InputError, match="tz="):
        ft.read(paths)
    assert iso(ft.read(paths, tz="Asia/Tokyo")) == ["2024-01-02T10:00:00+09:00", "2024-01-02T19:00:00+09:00"]


def test_a_live_frame_goes_on_the_clock_given():
    bar = pd.DataFrame({"symbol": ["A"], "time": pd.to_datetime(["2024-01-02T00:00Z"]), "close": 1.0})
    clock = Clock("time", "America/New_York")
    assert clock.text(as_panel(bar, clock=clock).time[0]) == "2024-01-01T19:00:00-05:00"


def test_resampling_matches_pandas():
    bars = ft.simulate_market(500).assign(
        time=pd.date_range("2024-03-09 20:03", periods=500, freq="7min", tz="US/Eastern")
    )
    how = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
    for ours, theirs in (("30min", "30min"), ("1d", "D")):
        last_moments = bars.assign(time=bars["time"] + pd.Timedelta("6min 59s"))  # a short bar counts where it ends
        expected = last_moments.resample(theirs, on="time").agg(how).dropna()[:-1]  # the last is unfinished
        found = ft.read(bars, resample=ours)
        np.testing.assert_allclose(found[list(how)], expected)
        assert [text[:16] for text in iso(found)] == [time.isoformat()[:16] for time in expected.index]


def test_ticks_make_bars_and_weeks_end_on_their_last_day(file):
    ticks = file("time,price,size\n2024-01-02 10:00:01,5,1\n2024-01-02 10:00:01,7,2\n2024-01-02 10:00:30,6,4")
    assert ft.read(ticks, resample="1min").iloc[0, 2:].tolist() == [5, 7, 5, 6, 7]
    assert iso(ft.read(ft.simulate_market(12), resample="1w")) == ["2010-01-08T00:00:00", "2010-01-15T00:00:00"]


def test_max_age(cli, file):
    cli("check", file("Date,Close\n2020-01-02,1"), "--max-age", "3d").refused("2020-01-02", "--max-age")
    assert cli("check", file(f"Date,Close\n{pd.Timestamp.now().date()},1"), "--max-age", "3d").code == 0


def test_max_age_names_the_symbols_that_are_behind(cli, file):
    bars = file(f"Date,Symbol,Close\n{pd.Timestamp.now().date()},NEW,1\n2020-01-02,OLD,1")
    result = cli("features", bars, "-f", "log(close)", "--max-age", "3d")
    assert (result.code, result.err) == (0, "Note: The bars of OLD end over --max-age 3d ago.\n")


@pytest.mark.parametrize("by", ["symbol", "year"])
def test_batches_hold_whole_symbols(tmp_path, by):
    bars = ft.simulate_market(400, 5)
    for name, rows in bars.groupby(bars["symbol"] if by == "symbol" else bars["time"].dt.year):
        rows.to_parquet(tmp_path / f"{name}.parquet")
    batches = list(ft.read_batches(tmp_path, rows=900))
    assert [len(batch) for batch in batches] == [800, 800, 400]
    assert_frame_equal(pd.concat(batches, ignore_index=True), bars)
