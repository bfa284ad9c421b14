"""What column names mean. To teach foretape a new export, add its names here."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

# The best name comes first: of two columns with one role, the earlier name wins. Case, accents and spaces are ignored.
BAR_NAMES = {
    "time": """datetime, date, trade date, trading date, observation date, ds, open time, time period start,
        time open, timestamp, date time, candle date time utc, gmt time, local time, utc, time, dates, day, datum,
        data, fecha, tarih, tanggal, ngay, dato, pvm, paivamaara, seance, дата, 日期, 交易日期, 交易日, 日付, 年月日,
        日時, 날짜, 일자, 时间, 時間, 交易时间, start time, start, begin, snapped at, ts event, unix, unix timestamp,
        unix time, epoch, ts, mts, time period, period, exchange date, as of date, nav date, dtyyyymmdd, yyyymmdd,
        transact time, trade time, dly cal dt, mth cal dt, week, month, quarter, year, mes, monat, mois, close time,
        time close, end time, zeit, uhrzeit, heure, hora, ora, czas, время, 時刻, hour""",
    "symbol": """symbol, permno, ticker, ts code, unique id, ticker symbol, tradingsymbol, sym, tic, ric, tckr symb,
        sym root, mnemonic, stkcd, codneg, ativo, instrument, pair, 股票代码, 证券代码, 代码, 代碼, 證券代號,
        銘柄コード, コード, 종목코드, тикер, secid, simbolo, symbole, stock code, code, index name, item id,
        series id, product id, inst id, instrument name, security, stock, asset, coin, contract, isin, id, name,
        company, 股票名称, 名称""",
    "open": """open, opening, px open, opn, first, start price, prcod, opnprc, openprc, preabe, oppningskurs,
        eroffnung, eroffn, eroffnungskurs, erster, ouverture, ouv, premier, apertura, abertura, otwarcie, acilis,
        pembukaan, oppen, oppning, mo, откр, открытие, 开盘, 开盘价, 開盤, 開盤價, 開市, 始値, 시가, mid open,
        bid open, open bid""",
    "high": """high, px high, highest, hgh, high 1, askhi, prchd, hiprc, premax, hoch, hochstkurs, tageshoch,
        plus haut, haut, maximo, maxima, massimo, max, maximum, najwyzszy, maks, hoog, hogst, hogsta, yuksek,
        tertinggi, cao, макс, максимум, 最高, 最高价, 最高價, 高値, 高, 고가, mid high, bid high, high bid""",
    "low": """low, px low, lowest, lw, low 1, bidlo, prcld, loprc, premin, tief, tiefstkurs, tagestief, plus bas,
        bas, minimo, minima, min, minimum, najnizszy, laag, lagst, lagsta, dusuk, terendah, thap, мин, минимум, 最低,
        最低价, 最低價, 安値, 低, 저가, mid low, bid low, low bid""",
    "close": """close, close last, closing, px last, cls, clsprc, prccd, trdprc 1, preult, stangningskurs, schluss,
        schlusskurs, cloture, clot, fermeture, cierre, fechamento, chiusura, zamkniecie, slot, slotkoers, kapanis,
        закрытие, 收盘, 收盘价, 收盤, 收盤價, 收市, 終値, 종가, settle, settlement, end price, last, latest,
        last trade, zuletzt, letzter, dernier, ultimo, ostatnio, laatste, senaste, simdi, terakhir, lan cuoi, цена,
        посл, price, prices, prc, trade price, ltp, nav, net asset value, nav per share, curs, y, obs value, kurs,
        cours, precio, preco, prezzo, 价格, 最新价, mid close, bid close, close bid, value, rate, target, mid, bid,
        best bid, dly prc, mth prc, px, modal price, average price""",
    "adj_close": """adj close, adjusted close, close adj, close adjusted, adjusted, adj, adjusted closing,
        adjustment close, cierre ajustado, fechamento ajustado, cloture ajustee, chiusura aggiustata, 調整後終値,
        終値調整値, 复权收盘价""",
    "volume": """volume, vol, real volume, px volume, total volume, total volumes, base volume, volume from, stucke,
        stuecke, stuck, umsatz in stuck, volumen, volumi, wolumen, hacim, hac, volym, kl, объем, 成交量, 交易量,
        成交股數, 出来高, 거래량, shares traded, total traded quantity, tottrdqty, ttl trd qnty, no of shares,
        number of shares, traded volume, ttl tradg vol, tot qty, acvol uns, cshtrd, dnshrtrd, quatot, total volym,
        売買高, 总手, candle acc trade volume, contracts, quantity, qty, size, sz, last size, base amount,
        tick volume, tickvol""",
    "split": "stock splits, split coefficient, split factor, split ratio, splits, split",
}
EVENT_NAMES = {
    "date": """date, event date, report date, release date, earnings date, reported date, ex date, ex dividend date,
        ex eff date, effective date, datetime, date time, timestamp, ds, start, start date, datum, data, fecha, 日期,
        日付, day, time""",
    "event": """event, event name, event type, kind, holiday, type, title, name, label, indicator, ereignis, evento,
        evenement, category, what, subject, description""",
    "symbol": """symbol, ticker, symbols, tickers, ts code, unique id, ticker symbol, act symbol, instrument, code,
        stock, permno, 股票代码, 代码, company""",
    "value": "value, actual value, actual, surprise, amount, cash amount, dividend, dividends, wert, valor, valeur",
    "timing": "timing, time of day, report time, release time, earnings call time, when, session, hour, time",
    "announced": """announced, announced at, announced on, announced date, announcement date, announcement, anndats,
        declaration date, known, known at""",
    "scheduled": "scheduled",
    "zone": "zone, time zone, tz",
}
LETTERS = {"o": "open", "h": "high", "l": "low", "c": "close", "v": "volume", "t": "time"}
TRADE_LETTERS = {"p": "price", "q": "quantity", "s": "size", "v": "volume", "t": "time", "T": "time"}
VOLUME_HALVES = {"up": "down", "upvolume": "downvolume", "up_volume": "down_volume", "buy_volume": "sell_volume"}
QUOTE_CURRENCIES = frozenset({"usd", "usdt", "usdc", "busd", "eur", "gbp", "jpy", "inr", "currency", "quote", "to"})
FILLERS = QUOTE_CURRENCIES | {"price", "prices", "index", "daily", "day", "value", "et", "est", "utc", "gmt", "in"}
FILLERS |= {"pric", "prc", "kurs", "trade", "traded", "dly", "24h", "ch"}
RANKS_APART = 10  # so that `Close Price` comes after `Close`, and still before the next name
IN_MONEY = 1000  # added for a volume in the quote currency


class Meaning(NamedTuple):
    role: str
    rank: int


def words(label: str) -> list[str]:
    """A name's words, without case, accents or marks."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).replace("ı", "i").replace("ł", "l")
    letters = "".join(c for c in unicodedata.normalize("NFKD", spaced.casefold()) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", letters)


@lru_cache(maxsize=4096)
def folded(label: str) -> str:
    return "".join(words(label))


def _ranked(table: dict[str, str]) -> dict[str, Meaning]:
    meanings: dict[str, Meaning] = {}
    for role, names in table.items():
        for rank, name in enumerate(names.split(",")):
            meanings.setdefault(folded(name), Meaning(role, RANKS_APART * rank))
    return meanings


_BARS, _EVENTS = _ranked(BAR_NAMES), _ranked(EVENT_NAMES)


@lru_cache(maxsize=4096)
def meaning(label: str, events: bool = False) -> Meaning | None:
    """The role that a name suggests. Units and numbering do not matter: `4. Close Price (USD)` is a close."""
    table = _EVENTS if events else _BARS
    label = unicodedata.normalize("NFKC", label[:200])
    if "%" in label and not events:
        return None
    if found := table.get(folded(label)):
        return found
    core = words(re.sub(r"^\d+[a-z]?\. |[(\[].*?[)\]]", " ", label))
    in_money = bool(QUOTE_CURRENCIES & set(words(label)))
    for kept in (core, [w for w in core if w not in FILLERS], [w for w in core if w not in QUOTE_CURRENCIES]):
        if (found := table.get("".join(kept))) and (kept == core or found.role != "symbol"):  # `Trade ID` is none
            return Meaning(found.role, found.rank + 1 + in_money * (IN_MONEY if found.role == "volume" else 1))
    if not events and len(core) == 2 and core[0] == "volume" and len(core[1]) <= 5:  # in a coin: Volume BTC
        return Meaning("volume", 2 + in_money * IN_MONEY)
    return None


def role_of(label: str) -> str | None:
    return found.role if (found := meaning(label)) else None


def field_and_symbol(label: str) -> tuple[str, str] | None:
    """The two halves of a name such as `AAPL.Close` or `Adj Close_MSFT`."""
    label = re.sub(r"[()',]", " ", label[:200]).strip()
    splits = [(label[: gap.start()], label[gap.end() :]) for gap in re.finditer(r"[\s._:|/-]+", label)]
    pairs = [pair for left, right in splits for pair in ((left, right), (right, left)) if pair[1]]
    known = [(field, symbol) for field, symbol in pairs if folded(field) in _BARS and len(field) > 2]
    known = [pair for pair in known if role_of(pair[0]) not in ("time", "symbol")]
    return max(known, key=lambda pair: len(pair[0]), default=None)


def column_name(label: str) -> str:
    """The name of an extra column, in a form that a formula can use."""
    text = unicodedata.normalize("NFKC", label).strip().lower().replace("%", " pct")
    return re.sub(r"(?:[^\w.]|\.(?!\w))+", "_", text).strip("_.")
