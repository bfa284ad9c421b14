import ast
import inspect
import re
from pathlib import Path

import pytest

import foretape as ft
from foretape.core.errors import note
from foretape.core.keywords import EARLIER, KEYWORDS, RENAMED, with_keywords


def texts_in(node):
    """Each string but the docstrings, with … for what an f-string fills in."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child)


def test_every_flag_in_a_message_of_the_library_has_a_python_spelling():
    root = Path(ft.__file__).parent
    files = [path for path in root.rglob("*.py") if path.relative_to(root).parts[0] != "cli"]
    texts = [text for path in files if path.stem != "keywords" for text in texts_in(ast.parse(path.read_text()))]
    flag = re.compile(r"(?<![^\s(])--[a-z]{2}")
    messages = [re.sub("`.*?`", "", text) for text in texts if flag.search(text)]
    assert len(messages) > 50
    assert [text for text in map(with_keywords, messages) if flag.search(text)] == []


def test_every_keyword_exists():
    public = [getattr(ft, name) for name in ft.__all__ if name != "InputError"]
    taken = {name for each in public if callable(each) for name in inspect.signature(each).parameters}
    assert {*KEYWORDS, *RENAMED.values()} <= taken
    assert all(keyword in inspect.signature(getattr(ft, owner)).parameters for keyword, owner in EARLIER.items())


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Too early; --start must be later.", "Too early; `start` must be later."),
        ("Add --risk 0.1, or use --fill close.", "Add risk=0.1, or use fill='close'."),
        ("Supply more history, or use --model har.", "Supply more history, or use ft.HAR."),
        ("The bars' zone is unknown; give --tz.", "The bars' zone is unknown; give ft.read(tz=...)."),
        ("Name it with --column close=NAME.", "Name it with ft.read(columns={'close': 'NAME'})."),
        ("Give --decimal , or --decimal . here.", "Give ft.read(decimal=',') or ft.read(decimal='.') here."),
        ("Add --jumps 'A@2020-03-02=real' or not.", "Add jumps='A@2020-03-02=real' or not."),
        ("--date-order is '--tz'; give 'dmy'.", "`date_order` is '--tz'; give 'dmy'."),
        ("Register it with ft.register or --import.", "Register it with ft.register."),
    ],
)
def test_errors_and_notes_name_keywords(written, read, caplog):
    note(written)
    assert str(ft.InputError(written)) == caplog.messages[-1] == read


@pytest.mark.parametrize(
    "text", ["a--start", "--start.csv", "run --window 5/a.csv: empty", "In 'close --start'", "--no-such-flag", "x -foo"]
)
def test_users_text_is_left_alone(text):
    assert str(ft.InputError(text)) == text


def test_one_fault_names_the_flag_on_the_command_line_and_the_keyword_in_python(cli, market, market_file):
    cli("backtest", market_file, "--model", "har", "--start", "1990-01-01").refused("--start is")
    cli("forecast", market_file, "--model", "har", "--horizon", 0).refused("--horizon is 0")
    with pytest.raises(ft.InputError, match=r"^`start` is"):
        ft.backtest(ft.HAR(), market, start="1990-01-01")
