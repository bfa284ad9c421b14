"""Compiled code is kept where it can be, no state of a cache fails a run, and a terminal hears of the wait."""

import io
import os
import subprocess
import sys
import time

import pytest

from foretape.core import progress

KERNEL = """
from foretape.core.arrays import kernel
double = kernel(lambda x: 2 * x)
print(double(21), len(double.stats.cache_hits))
"""
NETWORK = """
import sys
from foretape.cli import app

def run():
    import jax, foretape.nets.layers
    hits = []
    jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith("cache_hits")))
    def double(x):
        __import__("time").sleep(float(sys.argv[1]))
        return 2 * x
    print(jax.jit(double)(21), sum(hits))

app.run = run
app.main()
"""


@pytest.fixture
def run(tmp_path):
    """Run a script whose home, and so its cache folders, are in the test's own folder."""

    def ran(script, seconds=0, stderr=subprocess.PIPE):
        (tmp_path / "script.py").write_text(script)
        variables = {name: value for name, value in os.environ.items() if "CACHE" not in name}
        variables |= {"HOME": str(tmp_path / "home"), "TERM": "xterm"}
        command = [sys.executable, tmp_path / "script.py", str(seconds)]
        done = subprocess.run(command, env=variables, stdout=subprocess.PIPE, stderr=stderr, text=True)
        return done.stdout.strip(), done.stderr

    return ran


def cut(files):
    assert files
    for file in files:
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


@pytest.mark.parametrize(("script", "entries"), [(KERNEL, "*.nbi"), (NETWORK, "*-cache")], ids=["numba", "jax"])
def test_a_cut_entry_heals_in_silence(script, entries, run, tmp_path):
    assert run(script) == ("42 0", "")
    cut(list(tmp_path.rglob(entries)))
    assert [run(script), run(script)] == [("42 0", ""), ("42 1", "")]


@pytest.mark.parametrize(("script", "way_out"), [(KERNEL, "NUMBA_"), (NETWORK, "JAX_")], ids=["numba", "jax"])
def test_with_nowhere_to_write_it_works_and_says_so_once(script, way_out, run, tmp_path):
    for name in ("home", "__pycache__"):
        (tmp_path / name).touch()  # a file in a folder's place stops even the superuser
    out, err = run(script)
    assert (out, err.count("\n")) == ("42 0", 1) and way_out in err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("script", [KERNEL, NETWORK], ids=["numba", "jax"])
def test_a_terminal_is_told_of_compiling(script, run):
    screen, terminal = os.openpty()
    out, _ = run(script, seconds=1.5, stderr=terminal)
    os.write(terminal, b"end")
    shown = os.read(screen, 65_536)
    os.close(screen), os.close(terminal)
    assert out == "42 0" and b"Compiling" in shown


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_bar_lasts_until_the_last_end_and_quick_work_shows_none(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    activity, display = progress.Activity("Busy"), progress._display()
    activity.begin(), activity.begin(), activity.end()
    assert [task.description for task in display.tasks] == ["Busy"]
    activity.end()
    activity.begin(delay=0.05), activity.end()
    time.sleep(0.1)
    assert not display.tasks
    progress._display.cache_clear()
