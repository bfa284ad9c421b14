"""A save or an append that is killed, or that runs out of room, leaves the earlier file whole."""

import json
import subprocess
import sys

import pandas as pd
import pytest

import foretape as ft
from foretape.io.appending import append_table

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and resource limits")
NAMES = ("model.foretape", "out.csv", "out.json", "out.parquet")
# Each mishap meets each kind of file in a process of its own. Forking saves importing everything each time.
MISHAPS = """
import json, os, resource, signal, sys
from pathlib import Path
import pandas as pd
import foretape as ft
from foretape.io.appending import append_table

folder = Path(sys.argv[1])
model, table = ft.load(folder / "other.foretape"), pd.DataFrame({"symbol": "A", "time": range(5000), "x": 0.1})

def killed_writing():
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # dies on the spot, with half of the bytes written
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    no_room()

def killed_before_the_rename():
    os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)

def no_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

codes = {}
for mishap in (killed_writing, killed_before_the_rename, no_room):
    for name in sys.argv[2:]:
        if not (child := os.fork()):
            mishap()
            try:
                model.save(folder / name) if "model" in name else append_table(table, folder / name)
            except ft.InputError as error:
                os._exit(2 if "Any earlier file is unchanged" in str(error) else 3)
            os._exit(0)
        codes.setdefault(mishap.__name__, []).append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
print(json.dumps(codes))
"""


def test_the_earlier_file_survives_and_the_next_run_succeeds(market, tmp_path):
    ft.Naive(horizon=2).fit(market).save(tmp_path / NAMES[0])
    ft.Naive(horizon=3).fit(market).save(tmp_path / "other.foretape")
    table = pd.DataFrame({"symbol": "A", "time": range(10), "x": 0.1})
    for name in NAMES[1:]:
        append_table(table[:4], tmp_path / name)
    before = [(tmp_path / name).read_bytes() for name in NAMES]
    ran = subprocess.run([sys.executable, "-c", MISHAPS, tmp_path, *NAMES], capture_output=True, check=True)
    codes = {"killed_writing": [-25] * 4, "killed_before_the_rename": [-9] * 4, "no_room": [2] * 4}
    assert json.loads(ran.stdout) == codes
    assert [(tmp_path / name).read_bytes() for name in NAMES] == before
    assert [append_table(table, tmp_path / name) for name in NAMES[1:]] == [6, 6, 6]
    assert not list(tmp_path.glob(".out.*.part"))
