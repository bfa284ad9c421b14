"""Closed and full streams and disks, as a scheduler or a container leaves them."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a shell, and a device that is full")


def shell(words, folder):
    line = f'PYTHONUNBUFFERED= "$0" -m foretape {words}'
    return subprocess.run(["sh", "-c", line, sys.executable], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("features market.csv -f close >&-", "standard output is closed"),
        ("--version >&-", "standard output is closed"),
        ("--version >/dev/full", "No space left"),
    ],
)
def test_output_that_goes_nowhere_is_a_failure_in_one_line(words, said, market_file):
    ran = shell(words, market_file.parent)
    assert (ran.returncode, ran.stderr.count("\n")) == (1, 1) and said in ran.stderr


def test_a_result_for_a_file_needs_no_streams(market_file):
    assert shell("features market.csv -f close -o out.csv <&- >&- 2>&-", market_file.parent).returncode == 0
    assert len(market_file.with_name("out.csv").read_text().splitlines()) == 1 + 1200


@pytest.mark.parametrize("more", [(), ("--append",)])
def test_a_failed_write_is_not_bad_input(more, cli, market_file, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)
    ran = cli("features", market_file, "-f", "close", "-o", market_file.with_name("out.csv"), *more)
    assert (ran.code, ran.err.count("\n")) == (1, 1) and "No space left" in ran.err
