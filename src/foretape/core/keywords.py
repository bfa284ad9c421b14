"""How flags are spelled in Python. Messages are written with flags, and respelled for Python's callers.

A flag that a message outside `cli/` names needs an entry here. A test checks that, and that each keyword exists.
"""

import re
from collections.abc import Collection

# The keywords of the call that gives the message. Each is its flag, with underscores.
KEYWORDS = """
    aggregate at_once bars_a_year borrow_bps calendar capital cost_bps cost_points drift effort events fill groups
    horizon inputs jumps known members model neutral novel quantiles rate refit resume risk seed signal size start
    suppose target thresholds touch train_until trials volatility weights window
""".split()  # noqa: SIM905 (a list would take a line for each)
# The keywords of a function that comes before that call.
EARLIER = dict.fromkeys(("date_order", "decimal", "repeats", "resample", "sheet", "symbol", "time", "tz"), "read")
EARLIER |= {"columns": "read", "encoding": "read", "closes": "join", "max_age": "join", "stamps": "join"}
RENAMED = {"-f": "inputs", "--column": "columns", "--what-if": "suppose", "--with-age": "max_age"}
PHRASES = {
    "--param": "The keyword",
    "--save": "a fitted model's save()",
    "--schedule": "ft.read_events(scheduled=True)",
    "--with": "ft.join",
}
COMMAND_LINE_ONLY = ("--expect", "--import")  # messages offer them after Python's way, with "or"
# A word after a flag is its value only if it looks like one, since "--start must be later" has none.
NUMBER, PAIR = r"\d+(?:\.\d+)?", r"[^\s=']+=\w+"
VALUES = {
    "--column": PAIR,
    "--date-order": "dmy|mdy|ymd",
    "--decimal": "[,.]",
    "--fill": "open|close",
    "--jumps": "real|split|'[^']+'",
    "--model": "auto|har|garch",
    "--repeats": "first|last|keep",
    "--resample": r"\d+[a-z]+",
    "--size": "sign|signal|rank",
    "--stamps": PAIR,
    "--symbol": r"[^;\s]+(?=;)",
    "--target": "price|return|volume|range",
    "--with": PAIR,
}
# Users' own text: what stands in quotes, and the file name that opens a message.
THEIRS = r"""(?<!\w)('[^']*'|"[^"]*"|`[^`]*`)|^(?!-)[^:;]*?\.(csv|tsv|txt|parquet|json|xlsx|foretape)\b"""
WORD_END = r"(?![\w=/-]|\.\w)"
FLAG = rf"(?P<other_way>,? or (give )?)?(?<![^\s(])(?P<flag>-f|--[a-z]+(-[a-z]+)*){WORD_END}"


def with_keywords(message: str) -> str:
    """The message as a Python caller should read it. Flags with no entry here stay as they are."""
    parts, done = [], 0
    for found in re.finditer(f"{THEIRS}|{FLAG}", message):
        if (flag := found["flag"]) in COMMAND_LINE_ONLY and found["other_way"]:
            parts.append(message[done : found.start()])
            done = found.end()
        elif flag and (spelled := _spelled(flag, message[found.end() :])):
            parts += message[done : found.start("flag")], spelled[0]
            done = found.end() + spelled[1]
    return "".join(parts) + message[done:]


def with_flags(message: str, flags: Collection[str]) -> str:
    """A message that opens with a setting's keyword, as in "horizon is 0", with the command's flag for it."""
    keyword, verb, rest = message.partition(" is ")
    flag = "--" + keyword.replace("_", "-")
    return flag + verb + rest if verb and flag in flags else message


def _spelled(flag: str, rest: str) -> tuple[str, int] | None:
    """A flag in Python, and how many of the characters after it were its value."""
    given = re.match(rf" ({VALUES.get(flag, NUMBER)}){WORD_END}", rest)
    value, used = (given[1], given.end()) if given else ("", 0)
    keyword = RENAMED.get(flag, flag.lstrip("-").replace("-", "_"))
    if flag in PHRASES:
        return PHRASES[flag], used
    if keyword not in KEYWORDS and keyword not in EARLIER:
        return None
    if flag == "--model" and value:
        return f"ft.{value.upper()}", used
    text = f"{keyword}={_literal(value)}" if value else keyword
    if keyword in EARLIER and not rest.startswith((" is ", " gives ", " names ", " needs ")):
        return f"ft.{EARLIER[keyword]}({text}{'' if value else '=...'})", used
    return text if value else f"`{text}`", used


def _literal(value: str) -> str:
    if re.fullmatch(PAIR, value):
        name, _, given = value.partition("=")
        return repr({name: given})
    return value if re.fullmatch(f"{NUMBER}|'.*'", value) else repr(value)
