"""Two bars, made up, in the layouts that vendors use. Each must read the same, with no options."""

import json

import pandas as pd
import pytest

import foretape as ft

BARS = [[1201.5, 1230.25, 1190.75, 1222.5, 1_500_000], [1224.0, 1240.5, 1210.25, 1215.75, 2_250_000]]
DAYS = ["2024-03-14", "2024-03-15"]
A, B = "1201.5,1230.25,1190.75,1222.5", "1224,1240.5,1210.25,1215.75"
QUOTED_A, QUOTED_B = '"1,201.50","1,230.25","1,190.75","1,222.50"', '"1,224.00","1,240.50","1,210.25","1,215.75"'
COMMA_A, COMMA_B = "1.201,50;1.230,25;1.190,75;1.222,50", "1.224,00;1.240,50;1.210,25;1.215,75"


def plain(header, first, second):
    return f"{header}\n{first},{A},1500000\n{second},{B},2250000\n".lstrip()


DAILY = {
    "yahoo": f"Date,Open,High,Low,Close,Adj Close,Volume\n2024-03-13,null,null,null,null,null,null\n"
    f"2024-03-14,{A},1100,1500000\n2024-03-15,{B},1090,2250000",
    "yahoo page": f'Date,Open,High,Low,Close*,Adj Close**,Volume\n"Mar 15, 2024",{QUOTED_B},1090,"2,250,000"\n'
    f'"Mar 15, 2024",0.24 Dividend,,,,,\n"Mar 14, 2024",{QUOTED_A},1100,"1,500,000"\n*Close price adjusted for splits.',
    "yfinance": "Price,Open,High,Low,Close,Volume\nTicker,X,X,X,X,X\n" + plain("Date,,,,,", *DAYS),
    "yfinance by ticker": "Ticker,X,X,X,X,X\nPrice,Open,High,Low,Close,Volume\n" + plain("Date,,,,,", *DAYS),
    "offsets": plain("Date,Open,High,Low,Close,Volume", "2024-03-14 00:00:00+09:00", "2024-03-15 00:00:00+09:00"),
    "nasdaq": "Date, Close/Last, Volume, Open, High, Low\n03/15/2024, $1215.75, 2250000, $1224, $1240.5, $1210.25\n"
    "03/14/2024, $1222.5, 1500000, $1201.5, $1230.25, $1190.75",
    "wsj": plain("Date, Open, High, Low, Close, Volume", "03/14/24", "03/15/24"),
    "barchart": f"Time,Open,High,Low,Last,Change,%Chg,Volume\n03/15/2024,{B},-6.75,-0.55%,2250000\n"
    f'03/14/2024,{A},1,+0.1%,1500000\n"Downloaded from Barchart.com as of 03-16-2024 10:00am CDT"',
    "bloomberg": "Security,X US Equity\nStart Date,3/14/2024\nEnd Date,3/15/2024\nPeriod,D\n\n"
    + plain("Date,PX_OPEN,PX_HIGH,PX_LOW,PX_LAST,PX_VOLUME", "3/14/2024", "3/15/2024"),
    "alpha vantage": plain("date,1. open,2. high,3. low,4. close,5. volume", *DAYS),
    "tiingo": "date,open,high,low,close,volume,adjOpen,adjClose,adjVolume\n"
    f"2024-03-14T00:00:00.000Z,{A},1500000,1,2,3\n"
    f"2024-03-15T00:00:00.000Z,{B},2250000,1,2,3",
    "polygon": f"v,vw,o,h,l,c,t,n\n1500000,1210,{A},1710374400000,9\n2250000,1220,{B},1710460800000,8",
    "polygon json": '{"ticker": "X", "results": [{"v": 1500000, "o": 1201.5, "h": 1230.25, "l": 1190.75, "c": 1222.5,'
    '"t": 1710374400000}, {"v": 2250000, "o": 1224, "h": 1240.5, "l": 1210.25, "c": 1215.75, "t": 1710460800000}]}',
    "kraken": f"1710374400,{A},1500000,77\n1710460800,{B},2250000,91",
    "kraken with an average": f"1710374400,{A},1211.1,1500000,77\n1710460800,{B},1222.2,2250000,91",
    "coinbase": "1710460800,1210.25,1240.5,1224,1215.75,2250000\n1710374400,1190.75,1230.25,1201.5,1222.5,1500000",
    "bitfinex": "1710374400000,1201.5,1222.5,1230.25,1190.75,1500000\n"
    "1710460800000,1224,1215.75,1240.5,1210.25,2250000",
    "binance changing unit": plain("", "1710374400000", "1710460800000000"),
    "coinmarketcap": "timeOpen;timeClose;name;open;high;low;close;volume;timestamp\n"
    + "".join(
        f'"{d}T00:00:00.000Z";"{d}T23:59:59.999Z";"2781";{prices.replace(",", ";")};{volume};"{d}T23:59:59.999Z"\n'
        for d, prices, volume in ((DAYS[0], A, 1500000), (DAYS[1], B, 2250000))
    ),
    "cryptodatadownload": f"https://example.com\nunix,date,symbol,open,high,low,close,Volume USD,Volume BTC\n"
    f"1710374400,2024-03-14 12-AM,X,{A},9,1500000\n1710460800,2024-03-15 12-AM,X,{B},9,2250000",
    "ninjatrader": plain("", "20240314", "20240315").replace(",", ";"),
    "metastock": plain("", "X,20240314", "X,20240315"),
    "finam": plain(
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>", "X,D,14/03/24,000000", "X,D,15/03/24,000000"
    ),
    "stooq polish": plain("Data,Otwarcie,Najwyższy,Najniższy,Zamknięcie,Wolumen", *DAYS),
    "quantmod": plain('"Index","X.Open","X.High","X.Low","X.Close","X.Volume"', *DAYS),
    "r row names": plain("Open,High,Low,Close,Volume", *DAYS),
    "bse": plain("Date,Open Price,High Price,Low Price,Close Price,No.of Shares", "14-March-2024", "15-March-2024"),
    "german": f"Datum;Erster;Hoch;Tief;Schlusskurs;Stücke\n14.03.24;{COMMA_A};1.500.000\n15.03.24;{COMMA_B};2.250.000",
    "french": f"Date;Ouv.;Plus Haut;Plus Bas;Dernier;Vol.\n14 mars 2024;{COMMA_A};1,50M\n"
    f"15 mars 2024;{COMMA_B};2,25M".replace("1.2", "1\u202f2").replace("1.1", "1\u202f1"),
    "spanish": f"Fecha;Apertura;Máximo;Mínimo;Último;Vol.\n14 de marzo de 2024;{COMMA_A};1.500K\n"
    f"15 de marzo de 2024;{COMMA_B};2.250K",
    "italian": f"Data;Apertura;Massimo;Minimo;Ultimo;Volume\n14-mar-24;{COMMA_A} €;1500000\n"
    f"15-mar-24;{COMMA_B} €;2250000",
    "russian": plain("Дата,Откр.,Макс.,Мин.,Цена,Объём", "14 марта 2024", "15 марта 2024"),
    "japanese": plain("日付,始値,高値,安値,終値,出来高", "2024年3月14日", "2024年3月15日"),
    "chinese": f"日期,开盘,高,低,收盘,交易量\n2024/3/14,{A},150万\n2024/3/15,{B},225万",
    "korean": plain("날짜,시가,고가,저가,종가,거래량", "2024- 03- 14", "2024- 03- 15"),
    "unknown language": plain("Nap,Nyitó,Legmagasabb,Legalacsonyabb,Záró,Forgalom", "2024.03.14.", "2024.03.15."),
    "unknown, close first": "Nap,Záró,Nyitó,Felső,Alsó,Forgalom\n2024-03-15,1215.75,1224,1240.5,1210.25,2250000\n"
    "2024-03-14,1222.5,1201.5,1230.25,1190.75,1500000",
    "a weaker exact name": f"Date,Open Price,High Price,Low Price,Close Price,Volume,Value\n2024-03-14,{A},1500000,7\n"
    f"2024-03-15,{B},2250000,8",
    "weekdays": plain("Date,Open,High,Low,Close,Volume", '"Thursday, March 14th, 2024"', '"Friday, March 15th, 2024"'),
    "excel serials": plain("Date,Open,High,Low,Close,Volume", "45365", "45366"),
    "year, month and day": plain("Year,Month,Day,Open,High,Low,Close,Volume", "2024,3,14", "2024,3,15"),
    "units in names": plain("Date,Open (USD),High (USD),Low (USD),Close (USD),Volume (shares)", *DAYS),
    "spaces": plain("Date,Open,High,Low,Close,Volume", *DAYS).replace(",", "   "),
    "title, total": "Report\n2024-03-16\n\n" + plain("Date,Open,High,Low,Close,Volume", *DAYS) + "Total,,,,,3750000",
    "header twice": f"Date,Open,High,Low,Close,Volume\n2024-03-14,{A},1500000\n"
    f"Date,Open,High,Low,Close,Volume\n2024-03-15,{B},2250000",
    "short names": plain("TradDt,OpnPric,HghPric,LwPric,ClsPric,TtlTradgVol", *DAYS),
    "adjusted alone": plain("Date,Adj. Open,Adj. High,Adj. Low,Adj. Close,Adj. Volume", *DAYS),
    "letters after a side": plain("time,mid.o,mid.h,mid.l,mid.c,volume", *DAYS),
    "a vendor's prefix": plain(
        "S_INFO_CODE,ticker,TRADE_DT,DQ_OPEN,DQ_HIGH,DQ_LOW,DQ_CLOSE,DQ_VOLUME", "a,X,20240314", "a,X,20240315"
    ),
    "unknown names among others": "Nap,Kod,Nyito,Felso,Also,Zaro,Kotes,Darab,Ertek\n"
    f"2024-03-14,2,{A},90,1500000,1820000000\n2024-03-15,2,{B},70,2250000,2740000000",
    "volume first": "1710374400,1500000,1222.5,1230.25,1190.75,1201.5\n1710460800,2250000,1215.75,1240.5,1210.25,1224",
    "six digits": plain("Date,Open,High,Low,Close,Volume", "031424", "031524"),
    "day first, no marks": plain("Date,Open,High,Low,Close,Volume", "14032024", "15032024"),
    "unquoted month first": plain("Date,Open,High,Low,Close,Volume", "Mar 14, 2024", "Mar 15, 2024"),
    "taiwan": plain("日期,開盤價,最高價,最低價,收盤價,成交股數", "113/03/14", "113/03/15"),
    "japanese era": plain("日付,始値,高値,安値,終値,売買高(株)", "R6.3.14", "R6.3.15"),
    "thai year": plain("Date,Open,High,Low,Close,Volume", "14/03/2567", "15/03/2567"),
    "aligned": plain("Date,Open,High,Low,Close Price,Volume", *DAYS).replace(",", "  "),
    "a count at the end": plain("Date,Open,High,Low,Close,Volume", *DAYS) + "2",
    "commas after the rows alone": f"Date,Open,High,Low,Close,Volume\n2024-03-14,{A},1500000,\n2024-03-15,{B},2250000,",
}

NAIVE, NEW_YORK, UTC = "", "-04:00", "+00:00"
INTRADAY = {
    "metatrader 4": (plain("", "2024.03.14,13:30", "2024.03.14,13:31"), NAIVE),
    "histdata": (plain("", "20240314 133000", "20240314 133100").replace(",", ";"), NAIVE),
    "am and pm": (plain("Date,Time,Open,High,Low,Close,Vol", "3/14/2024,1:30 PM", "3/14/2024,1:31 PM"), NAIVE),
    "hhmm": (plain("Date,Time,Open,High,Low,Close,Vol", "20240314,1330", "20240314,1331"), NAIVE),
    "fourteen digits": (plain("time,open,high,low,close,volume", "20240314133000", "20240314133100"), NAIVE),
    "serial with a fraction": (plain("Date,Open,High,Low,Close,Volume", "45365.5625", "45365.5631944444"), NAIVE),
    "dukascopy": (
        plain("Local time,Open,High,Low,Close,Volume", *(f"14.03.2024 13:3{m}:00.000 GMT-0400" for m in "01")),
        NEW_YORK,
    ),
    "interactive brokers": (
        plain("date,open,high,low,close,volume", *(f"20240314  13:3{m}:00 US/Eastern" for m in "01")),
        NEW_YORK,
    ),
    "zone in the name": (plain("Gmt time,Open,High,Low,Close,Volume", "14.03.2024 13:30", "14.03.2024 13:31"), UTC),
    "a name that hints": (plain("window_start,open,high,low,close,volume", "1710423000000", "1710423060000"), UTC),
    "seventeen digits": (plain("time,open,high,low,close,volume", "20240314133000000", "20240314133100000"), NAIVE),
    "hhmm like years": (plain("日期,时间,开盘,最高,最低,收盘,成交量", "2024/03/14,1330", "2024/03/14,1331"), NAIVE),
    "dotted clock": (plain("Date,Open,High,Low,Close,Volume", "14.03.2024 13.30.00", "14.03.2024 13.31.00"), NAIVE),
    "year last": (
        plain("Date,Open,High,Low,Close,Volume", *(f"Thu Mar 14 13:3{m}:00 EDT 2024" for m in "01")),
        NEW_YORK,
    ),
    "parts": (
        plain("Year,Month,Day,Hour,Minute,Open,High,Low,Close,Volume", "2024,Mar,14,13,30", "2024,Mar,14,13,31"),
        NAIVE,
    ),
    "fraction of a day": (
        plain("Date,Time,Open,High,Low,Close,Vol", "2024-03-14,0.5625", "2024-03-14,0.563194444"),
        NAIVE,
    ),
    "nanoseconds": (plain("ts_event,open,high,low,close,volume", "1710423000" + "0" * 9, "1710423060" + "0" * 9), UTC),
    "date beside a timestamp": (
        plain("date,timestamp,open,high,low,close,volume", "2024-03-14,1710423000", "2024-03-14,1710423060"),
        UTC,
    ),
}


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "X.csv").write_bytes(text.encode(encoding))
    return ft.read(tmp_path / "X.csv")


@pytest.mark.parametrize("vendor", DAILY)
def test_daily_exports(tmp_path, vendor):
    bars = read(tmp_path, DAILY[vendor])
    assert bars[["open", "high", "low", "close", "volume"]].to_numpy().tolist() == BARS
    assert bars["time"].tolist() == [pd.Timestamp(day) for day in DAYS]
    assert set(bars["symbol"]) == {"X"}


@pytest.mark.parametrize("vendor", INTRADAY)
def test_intraday_exports(tmp_path, vendor):
    text, offset = INTRADAY[vendor]
    bars = read(tmp_path, text)
    assert bars[["open", "high", "low", "close", "volume"]].to_numpy().tolist() == BARS
    assert [time.isoformat() for time in bars["time"]] == [f"2024-03-14T13:3{minute}:00{offset}" for minute in "01"]


@pytest.mark.parametrize(
    ("vendor", "encoding"),
    [
        ("german", "cp1252"),
        ("spanish", "cp1252"),
        ("chinese", "gb18030"),
        ("japanese", "cp932"),
        ("japanese", "utf-16"),
        ("russian", "cp1251"),
        ("stooq polish", "cp1250"),
        ("korean", "cp949"),
    ],
)
def test_encodings(tmp_path, vendor, encoding):
    bars = read(tmp_path, DAILY[vendor].replace("\n", "\r\n"), encoding)
    assert bars[["open", "high", "low", "close", "volume"]].to_numpy().tolist() == BARS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ds,y\n2024-03-14,1\n2024-03-15,2", {"X": [1, 2]}),
        ("unique_id,ds,y\nb,1,3\na,1,1\na,2,2", {"a": [1, 2], "b": [3]}),
        ("DATE,DGS10\n2024-03-13,.\n2024-03-14,1\n2024-03-15,2", {"X": [1, 2]}),
        ("snapped_at,price,market_cap,total_volume\n2024-03-14 00:00:00 UTC,1,50,9", {"X": [1]}),
        ("1.5\n2.5\n\n-3", {"X": [1.5, 2.5, -3]}),
        ("price\n1,5\n2,5", {"X": [1.5, 2.5]}),
        (",0\n0,7\n1,5\n2,9", {"X": [7, 5, 9]}),
        ("Date,USD,CYP,LOW,\n2024-03-15,2,N/A,4,\n2024-03-14,1,N/A,,", {"LOW": [4], "USD": [1, 2]}),
        ("Date,AAPL,COIN,DAY,MO\n2024-03-14,1.5,2.5,3.5,4", {"AAPL": [1.5], "COIN": [2.5], "DAY": [3.5], "MO": [4]}),
        ("DATE,A,DATE,B\n2024-03-14,1,2024-03-13,3\n2024-03-15,2,,", {"A": [1, 2], "B": [3]}),
        (
            "date,Asset_ID,close\n" + "".join(f"2024-03-1{d},{n},{d}\n" for d in "45" for n in "01"),
            {"0": [4, 5], "1": [4, 5]},
        ),
        (",A,B\n,Last Price,Last Price\nDates,PX_LAST,PX_LAST\n2024-03-14,1,2\n2024-03-15,,", {"A": [1], "B": [2]}),
        ("312345001,5,2,10,1710423000000,True\n312345002,6,30,180,1710423000500,True", {"X": [5, 6]}),
        ("Date,600000,000001\n2024-03-14,1,3\n2024-03-15,2,4", {"000001": [3, 4], "600000": [1, 2]}),
        ("date,code,close\n2024-03-14,000001,1\n2024-03-14,'600000,2", {"000001": [1], "600000": [2]}),
        ("date,ticker,close\n2024-03-14,NA,1\n2024-03-15,na,2\n2024-03-18,NA,3", {"NA": [1, 2, 3]}),
        (
            "day,town,rain\n" + "".join(f"2024-03-1{d},{t},{d}\n" for d in "45" for t in "ab"),
            {"a": [4, 5], "b": [4, 5]},
        ),
        ("Date,Close_A,Close_B,Volume_A,Volume_B\n2024-03-14,1,2,8,9", {"A": [1], "B": [2]}),
        (",A,,B,\nDates,PX_LAST,PX_VOLUME,PX_LAST,PX_VOLUME\n2024-03-14,1,8,2,9", {"A": [1], "B": [2]}),
        ("V1,V2,V3,V4,V5,V6,V7,V8\nH1,1,2,3,4,5,6,7\nH2,8,9,,,,,", {"H1": [1, 2, 3, 4, 5, 6, 7], "H2": [8, 9]}),
        ("Date,Close\n2024-03-14,(1.5)\n2024-03-15,−2\n2024-03-18,3-", {"X": [-1.5, -2, -3]}),
        ('Date,Close,Vol.\n14.03.2024,"119.380","8,73M"', {"X": [119_380]}),
        ('Date,Close\n2024-03-14,"57,77,575"', {"X": [5_777_575]}),
    ],
)
def test_layouts(tmp_path, text, expected):
    bars = read(tmp_path, text)
    assert {symbol: rows["close"].tolist() for symbol, rows in bars.groupby("symbol")} == expected


def test_series_side_by_side_keep_their_own_dates(tmp_path):
    bars = read(tmp_path, "A,,,B,\nDate,PX_LAST,,Date,PX_LAST\n3/14/2024,1,,3/13/2024,3\n3/15/2024,2,,3/15/2024,4")
    assert list(zip(bars["symbol"], bars["time"].dt.day, strict=True)) == [("A", 14), ("A", 15), ("B", 13), ("B", 15)]


def test_yields_that_bound_each_other_are_not_bars(tmp_path):
    rows = [f"2024-03-1{d},{4 + d / 100},{4.5 + d % 2 / 50},{4.51},{5 - d / 100}" for d in range(1, 9)]
    assert set(read(tmp_path, "\n".join(["Date,1y,2y,3y,5y", *rows]))["symbol"]) == {"1y", "2y", "3y", "5y"}


FRAME = pd.DataFrame(BARS, DAYS, ["open", "high", "low", "close", "volume"])
DOCUMENTS = {
    **{orient: json.loads(FRAME.to_json(orient=orient)) for orient in ("columns", "index", "split")},
    "keyed by date": {"Meta": {"2. Symbol": "X"}, "Daily": FRAME.astype(str).add_prefix("1. ").to_dict("index")},
    "nested lists": {"error": [], "result": {"PAIR": [[day, *bar] for day, bar in zip(DAYS, BARS, strict=True)]}},
    "named lists": {
        "column_names": ["date", *FRAME.columns[::-1]],
        "data": FRAME.iloc[:, ::-1].reset_index().to_numpy().tolist(),
    },
    "nested rows": [
        {"time": day, "volume": bar[4], "mid": dict(zip("ohlc", bar, strict=False))}
        for day, bar in zip(DAYS, BARS, strict=True)
    ],
    "scattered columns": {"chart": [{"timestamp": DAYS, "indicators": {"quote": [FRAME.to_dict("list")]}}]},
    "pairs": {name: list(column.items()) for name, column in FRAME.items()},
    "by symbol": {"bars": {name: FRAME.reset_index(names="date").to_dict("records") for name in "XY"}},
}


@pytest.mark.parametrize("shape", DOCUMENTS)
def test_json_from_web_services(tmp_path, shape):
    bars = read(tmp_path, json.dumps(DOCUMENTS[shape])).query("symbol == 'X'")
    assert bars[FRAME.columns].to_numpy().tolist() == BARS and bars["time"].dt.day.tolist() == [14, 15]


@pytest.mark.parametrize(
    ("dates", "first", "last"),
    [
        (["Dez. 2019", "März 2020"], "2019-12-01", "2020-03-01"),
        (["Dec 19", "Mar 20"], "2019-12-01", "2020-03-01"),
        (["1749-01", "1749-02"], "1749-01-01", "1749-02-01"),
        (["201912", "202001"], "2019-12-01", "2020-01-01"),
        (["2019Q4", "2020-Q1"], "2019-10-01", "2020-01-01"),
        (["2019", "2020"], "2019-01-01", "2020-01-01"),
        (["01.02.2020", "02.02.2020"], "2020-02-01", "2020-02-02"),
        (["01/02/2020", "13/02/2020"], "2020-02-01", "2020-02-13"),
        (["20/01/15", "20/01/16", "20/01/17"], "2020-01-15", "2020-01-17"),
        (["12/31/69", "01/02/70"], "1969-12-31", "1970-01-02"),
        ([f"01/{month % 12 + 1:02}/{2019 + month // 12}" for month in range(6, 18)], "2019-07-01", "2020-06-01"),
        ([f"1/{day}/2020 16:00:00" for day in (13, 14, 15, 16)], "2020-01-13", "2020-01-16"),
    ],
)
def test_date_spellings(tmp_path, dates, first, last):
    times = read(tmp_path, "Date,Close\n" + "".join(f"{date},1\n" for date in dates))["time"]
    assert (times.iloc[0], times.iloc[-1]) == (pd.Timestamp(first), pd.Timestamp(last))
