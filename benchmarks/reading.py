"""Reading, checking and sorting a large CSV file, against pandas.read_csv only reading it."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from harness import FORETAPE, apart, arguments, timed

import foretape as ft

SYMBOLS = 1000
IN_PROCESS = "import time; {imports}; start = time.perf_counter(); {call}; print(time.perf_counter() - start)"
OURS = IN_PROCESS.format(imports="import foretape as ft; ft.check", call="ft.check({path!r}).bars")
PANDAS = IN_PROCESS.format(imports="import pandas as pd", call="pd.read_csv({path!r}, parse_dates=['time'])")


def write_files(folder: Path, rows: int) -> dict[str, Path]:
    """A panel by symbol, the same by date (so that every row must move), and one symbol's minutes."""
    bars = ft.simulate_market(rows // SYMBOLS, SYMBOLS).round({"open": 4, "high": 4, "low": 4, "close": 4, "volume": 0})
    minutes = bars.drop(columns="symbol").assign(time=pd.date_range("2010", periods=len(bars), freq="min", unit="s"))
    days = bars.assign(time=bars["time"].to_numpy("datetime64[D]").astype(str))
    tables = {"by symbol": days, "by date": days.take(np.argsort(bars["time"], kind="stable")), "minutes": minutes}
    options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    for name, table in tables.items():
        pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), folder / f"{name}.csv", options)
    return {name: folder / f"{name}.csv" for name in tables}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    options = parser.parse_args()
    print("file        pandas s  foretape s  ratio  pandas MB  foretape MB  foretape check -o .parquet s")
    with tempfile.TemporaryDirectory() as folder:
        for name, path in apart(write_files, Path(folder), options.rows).items():
            theirs, ours = (timed(sys.executable, "-c", code.format(path=str(path))) for code in (PANDAS, OURS))
            command = timed(*FORETAPE, "check", path, "-o", Path(folder) / "bars.parquet")
            seconds = float(theirs.out), float(ours.out)
            print(
                f"{name:10} {seconds[0]:9.2f} {seconds[1]:11.2f} {seconds[0] / seconds[1]:6.1f} "
                f"{theirs.peak_megabytes:10.0f} {ours.peak_megabytes:12.0f} {command.seconds:12.2f}"
            )
    files = sorted((options.data / "stocks").iterdir())
    start = time.perf_counter()
    pd.concat([pd.read_csv(file, parse_dates=[0]) for file in files])
    middle = time.perf_counter()
    ft.check(files)
    print(f"{len(files)} stock files: pandas {middle - start:.2f} s, foretape {time.perf_counter() - middle:.2f} s")


if __name__ == "__main__":
    main()
