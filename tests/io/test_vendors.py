"""Trades, research data and misleading names, made up in the layouts that their vendors use."""

import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from dateutil.tz import gettz

import foretape as ft
from foretape.cli.options.sources import Source

COUNT = 40
PRICES = (100 + np.random.default_rng(0).normal(0, 0.1, COUNT).cumsum()).round(2).tolist()
SIZES = np.random.default_rng(1).lognormal(0, 1, COUNT).round(3).tolist()
MILLIS = (1_704_153_600_000 + np.random.default_rng(2).integers(0, 3, COUNT).cumsum() * 1370).tolist()  # some are equal
DAYS = pd.bdate_range("2024-01-01", periods=COUNT)


@pytest.fixture
def file(tmp_path):
    def write(header, row=None, name="X.csv", encoding="utf-8"):
        """`row` is a format of n, price, ask, size, worth, flag, ms, seconds, time and day."""
        lines = [header] * bool(header)
        for n, (price, size, ms) in enumerate(zip(PRICES, SIZES, MILLIS, strict=True) if row else ()):
            fields = {"price": price, "ask": round(price + 0.02, 2), "size": size, "worth": price * size, "flag": n % 2}
            times = {"ms": ms, "seconds": ms // 1000, "time": pd.Timestamp(ms, unit="ms"), "day": DAYS[n]}
            lines.append(row.format(n=n + 10, **fields, **times))
        (tmp_path / name).write_text("\n".join(lines), encoding)
        return tmp_path / name

    return write


TRADES = {
    "binance": ("", "3344{n}0000,{price},{size},{worth},{ms},True,True"),
    "binance aggregated": ("", "9{n},{price},{size},7{n}0,7{n}2,{ms},True,False"),
    "binance futures": ("id,price,qty,quote_qty,time,is_buyer_maker", "9{n},{price},{size},{worth},{ms},true"),
    "binance letters": ("a,p,q,f,l,T,m", "9{n},{price},{size},7{n}0,7{n}2,{ms},true"),
    "kraken": ("", "{seconds},{price},{size}"),
    "kraken's service": ("", "{price},{size},{seconds}.25,b,l,,6{n}"),
    "ccxt": ("id,timestamp,side,price,amount,cost", "a{n}f,{ms},buy,{price},{size},{worth}"),
    "tardis": ("exchange,symbol,timestamp,id,side,price,amount", "demo,X,{ms}000,x{n},sell,{price},{size}"),
    "okx": ("instId,tradeId,px,sz,side,ts", "X,5{n},{price},{size},buy,{ms}"),
    "vague names": ("time,first,last,price,qty", "{ms},7{n}0,7{n}2,{price},{size}"),
    "a side first": ("", "buy,{ms},{price},{size}"),
}
QUOTES = {
    "histdata": ("", "{time:%Y%m%d %H%M%S%f},{price},{ask},0"),
    "metatrader": ("<DATE>\t<TIME>\t<BID>\t<ASK>\t<LAST>", "{time:%Y.%m.%d\t%H:%M:%S.%f}\t{price}\t{ask}\t"),
    "a last price of zero": ("time,bid,ask,last,volume,flags", "{ms},{price},{ask},0,0,6"),
    "ask first": ("", "{ms},{ask},{price}"),
}


@pytest.mark.parametrize("vendor", TRADES)
def test_trades(file, vendor):
    path = file(*TRADES[vendor])
    trades, bars = ft.read(path), ft.read(path, resample="1h")
    assert (trades["close"].tolist(), trades["volume"].tolist(), set(trades["symbol"])) == (PRICES, SIZES, {"X"})
    expected = [PRICES[0], max(PRICES), min(PRICES), PRICES[-1], sum(SIZES)]
    np.testing.assert_allclose(bars[["open", "high", "low", "close", "volume"]], [expected])


@pytest.mark.parametrize("vendor", QUOTES)
def test_quotes_close_at_the_bid(file, vendor):
    assert ft.read(file(*QUOTES[vendor]))["close"].tolist() == PRICES


def test_only_an_id_makes_a_trade_a_repeat(file):
    rows = [f"{name},{1_700_000_041 + second},100.5,1" for name, second in zip("abccd", (0, 1, 2, 2, 2), strict=True)]
    assert ft.read(file("\n".join(["id,timestamp,price,size", *rows])), resample="1h")["volume"].tolist() == [4]


def test_the_trades_of_two_markets_are_not_taken_for_one(file):
    path = file("time,venue,price,size", "{ms},1,{price},{size}\n{ms},2,7{price},{size}")
    with pytest.raises(ft.InputError, match="symbol"):
        ft.read(path)


@pytest.mark.parametrize(
    ("header", "row", "volume"),
    [
        ("date,close,volume,base_volume", "{day},{price},{worth},{size}", SIZES),
        ("date,close,Volume BTC,Volume ETH", "{day},{price},{worth},{size}", SIZES),
        ("date,close,Up,Down", "{day},{price},{size},{size}", [2 * size for size in SIZES]),
        ("date,Settle,Price,Qty", "{day},{day:%Y%m%d},{price},{size}", SIZES),
        ("PERMNO,date,TICKER,PRC,VOL", "10,{day:%Y%m%d},T{n},-{price},{size}", SIZES),
        ("High,Low,Open,Volume\n9,1,5,70\n\nDate,Price,Size", "{day},{price},{size}", SIZES),
        ("Date,High\n" + "2023-12-01,9\n" * 7 + "\nDate,Close,Volume", "{day},{price},{size}", SIZES),
    ],
)
def test_the_right_columns_are_found(file, header, row, volume):
    bars = ft.read(file(header, row))
    assert (bars["close"].tolist(), bars["volume"].tolist(), bars["symbol"].nunique()) == (PRICES, volume, 1)


@pytest.mark.parametrize(
    ("header", "row", "problem", "advice"),
    [
        ("date,last,fix", "{day},9{n},{price}", "counts upwards", "close=fix"),
        ("date,settle,fix", "{day},{day:%Y%m%d},{price}", "holds dates", "close=fix"),
        ("date,close,fix", "{day},0,{price}", "always zero", "close=fix"),
        ("date,close,adj", "{day},{price},{size}", "jumps about", "adj_close=close"),
        ("", "{day},{price},7{price},{size}", "may be the close", "close=2"),
    ],
)
def test_a_doubtful_reading_is_refused_and_the_advice_works(cli, file, header, row, problem, advice):
    path = file(header, row)
    cli("check", path).refused(problem, "--column", advice)
    ran = cli("features", path, "--column", advice, "-f", "price")
    assert [float(line.split(",")[-1]) for line in ran.out.split()[1:]] == PRICES


def test_an_average_is_no_adjusted_close(file):
    bars = ft.simulate_market(60).drop(columns="symbol")
    bars.insert(5, "vwap", (bars["high"] + bars["low"]) / 2 * (np.arange(60) % 3 > 0))  # 0 where nothing traded
    found = ft.read(file(bars.to_csv(header=False, index=False)))
    assert "adj_close" not in found and found["vwap"].tolist() == bars["vwap"].tolist()


def test_guesses_are_told_once_by_every_command(cli, file, tmp_path):
    for name in "ABC":
        file("", "{day},{price},{size}", name=f"{name}.csv")
    assert cli("features", tmp_path, "-f", "close").err.count("and 2 more: took close=2, volume=3 from") == 1
    assert "each column as a symbol: A, B" in cli("features", file("date,A,B", "{day},1,{price}"), "-f", "close").err


@pytest.mark.parametrize("second", ["  1990,9,9", "199001,9,9"])
def test_a_library_of_factors(file, caplog, second):
    months = "".join(f"1990{month:02},{month - 3.5},{-99.99 if month == 1 else 1.5}\n" for month in range(1, 13))
    text = f"Missing data are indicated by -99.99 or -999.\n\n,Mkt-RF,SMB\n{months}\n More\n,Mkt-RF,SMB\n{second}"
    bars = ft.read(file(text))
    assert bars["symbol"].value_counts().to_dict() == {"Mkt-RF": 12, "SMB": 11} and "first table" in caplog.text
    assert bars["time"].iloc[-1] == pd.Timestamp("1990-12-01")


def test_a_year_and_month_as_one_number(file):
    months = 1950.09, 1950.1, 1950.11, 1951.01
    times = ft.read(
        file(",Price,Dividend,Date\nDate,Price,D,Fraction\n" + "".join(f"{month},1,1,1.5\n" for month in months))
    )["time"]
    assert times.dt.strftime("%Y-%m").tolist() == ["1950-09", "1950-10", "1950-11", "1951-01"]


def test_a_statistical_office_s_long_table(file):
    header = "STRUCTURE,REF_AREA,Reference area,FREQ,TIME_PERIOD,Time period,OBS_VALUE,Observation value,UNIT_MULT"
    rows = [f"FLOW,{area},Land {area},Q,2020-Q{q},,{q}.5,,0" for area in ("AUS", "FRA") for q in (3, 1, 2)]
    bars = ft.read(file("\n".join([header, *rows])))
    assert bars["symbol"].unique().tolist() == ["AUS", "FRA"] and bars["close"].tolist() == [1.5, 2.5, 3.5] * 2


def test_a_statistical_office_s_years(file):
    assert ft.read(file("LOCATION,TIME,Value\nAUS,2019,1\nAUS,2020,2"))["time"].dt.year.tolist() == [2019, 2020]


def test_json_tables_under_numbers(file):
    rows = [[day.timestamp(), price] for day, price in zip(DAYS, PRICES, strict=True)]
    assert set(ft.read(file(json.dumps({"result": {"60": rows, "180": rows}})))["symbol"]) == {"60", "180"}


@pytest.mark.parametrize("freq", ["B", "W-MON", "MS"])
def test_local_midnights_written_in_utc_keep_their_day(file, freq):
    days = pd.date_range("2024-03-04", periods=30, freq=freq)
    rows = pd.DataFrame({"date": days.tz_localize("Europe/Berlin").tz_convert("UTC"), "close": 1.0})
    assert ft.read(file(rows.to_csv(index=False)))["time"].tolist() == days.tolist()


def test_a_zone_named_in_the_file(file):
    opens = (DAYS + pd.Timedelta("10h")).tz_localize("Australia/Sydney").as_unit("s").asi8.tolist()
    chart = {"meta": {"timezone": "AEDT", "exchangeTimezoneName": "Australia/Sydney"}, "timestamp": opens}
    assert ft.read(file(json.dumps(chart | {"close": PRICES})))["time"].tolist() == DAYS.tolist()
    for text in ("Time zone: ET\ntime,close\n2024-01-02 10:00,1", "time,close,tz\n2024-01-02 10:00,1,US/Eastern"):
        assert ft.read(file(text))["time"][0].isoformat() == "2024-01-02T10:00:00-05:00"


def test_offsets_that_fit_no_zone_keep_the_day(file):
    text = "time,close\n2024-01-02 00:00+03:00,1\n2024-01-02 23:00+02:00,2\n2024-01-03 00:00+02:00,3"
    assert ft.read(file(text))["time"].dt.day.tolist() == [2, 3, 3]


@pytest.mark.parametrize(
    "zone", [datetime.timezone(datetime.timedelta(hours=9), "JST"), gettz("America/New_York"), gettz("UTC")]
)
def test_frames_in_any_kind_of_zone(zone):
    times = pd.date_range("2024-03-08 09:00", periods=99, freq="h", tz=zone)
    bars = pd.DataFrame({"symbol": "A", "time": times, "close": 1.0})
    for frame in (bars, bars.set_index("time")):
        assert [time.isoformat() for time in ft.read(frame)["time"]] == [time.isoformat() for time in times]


def test_a_named_column_is_a_column(cli, file):
    path = file("date,Sales,Air Temp", "{day},{price},{size}")
    for formula, first in (("close - air_temp", PRICES[0] - SIZES[0]), ("sales + `Air Temp`", PRICES[0] + SIZES[0])):
        rows = cli("features", path, "-f", f"x = {formula}").out.split()[1:]
        assert len(rows) == COUNT and float(rows[0].split(",")[-1]) == pytest.approx(first)
    ran = cli("forecast", path, "--target", "sales", "--model", "naive", "--horizon", "1")
    assert ran.code == 0 and [row.split(",")[:2] for row in ran.out.split()[1:]] == [["X", "sales"]]


def test_a_flag_or_an_id_is_no_symbol(file):
    bars = ft.read(file("date,sales,promotion,order_no", "{day},{price},{flag},5{n}0"))
    assert bars["close"].tolist() == PRICES and set(bars["promotion"]) == {0, 1}


def test_a_future_row_with_only_a_zero_is_kept(file):
    rows = [f"{day:%Y-%m-%d},{'' if n > 37 else 5},{int(n == 3)}" for n, day in enumerate(DAYS)]
    assert len(ft.read(file("\n".join(["date,sales,promotion", *rows])))) == COUNT


def test_json_copied_from_a_page(file):
    assert ft.read(file('```json\n[{"date": "2024-01-02", "close": 5}]\n```\n'))["close"].tolist() == [5]


def test_events_are_keyed_as_the_bars_are(file):
    path = file("date,id,foil,value\n2024-01-02,007,0,1\n,007,1,2\n2024-01-03,,,3")
    assert ft.read_events(path, symbol="id,foil")["symbol"].fillna("all").tolist() == ["007_0", "all"]
    with pytest.raises(ft.InputError, match="no column 'set'"):
        ft.read_events(path, symbol="id,set")


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    book = openpyxl.Workbook()
    for sheet, close in ((book.active, 1), (book.create_sheet("old"), 2)):
        sheet.append(["Date", "Close"]), sheet.append(["2024-01-02", close])
    book["old"].sheet_state = "hidden"
    book.save(tmp_path / "book.xlsx")
    assert [ft.read(tmp_path / "book.xlsx", sheet=name)["close"].tolist() for name in (None, "old")] == [[1], [2]]


@pytest.mark.parametrize(
    ("header", "encoding"),
    [("日期,收盤價,成交股數", "cp950"), ("Tarih,Kapanış,Hacim", "cp1254"), ("Date,Clôture,Volume", "cp1252")],
)
def test_windows_code_pages(file, header, encoding):
    bars = ft.read(file(header, "{day},{price},{size}", encoding=encoding))
    assert (bars["close"].tolist(), bars["volume"].tolist()) == (PRICES, SIZES)


def test_an_encoding_that_is_not_found_is_asked_for(cli, file):
    path = file("Дата,Цена,Объем", "{day},{price},{size}", encoding="cp866")
    cli("check", path).refused("--encoding")
    cli("check", path, "--encoding", "hex").refused("--encoding")
    assert cli("check", path, "--encoding", "cp866").out.startswith("symbol,time,close,volume")


def test_uneven_rows_keep_their_places(file, caplog):
    bars = ft.read(
        file('date,close,volume\n2024-01-02,1,5\n2024-01-03,2\nA remark\n2024-01-04, "3",7,,\n2024-01-05,4,8')
    )
    assert bars["close"].tolist() == [1, 2, 3, 4] and "end early, from row 3" in caplog.text


def test_live_lines_are_read_as_the_history_was(file):
    _, lines = Source(files=[file(*TRADES["ccxt"])]).read_live()
    assert lines.repeats == "keep" and next(lines.parse(["b1,1704153700000,buy,5,2,10"]))[0].values["volume"] == 2
    eves = "".join(f"2024-01-{day}T23:00:00Z,1\n" for day in (14, 15, 16, 17))
    history, lines = Source(files=[file("time,close\n" + eves)]).read_live()
    assert history.clock.text(next(lines.parse(["2024-01-18T23:00:00Z,1"]))[0].time) == "2024-01-19"
