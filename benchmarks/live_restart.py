"""1,000 real bars through `foretape watch`, killed with SIGKILL midway and restarted, against the batch table.

Prints, for each kind of model, the rows and the largest difference as a share of its column's largest value.
"""

import gzip
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import FORETAPE, arguments

import foretape as ft
from foretape.audit.differences import first_difference
from foretape.live.stream import bar_time_column

LIVE_BARS = 1000


def killed_and_restarted(command: list[str], lines: list[str], out: Path, rows: int) -> None:
    """Half of the bars go in one by one; the process is killed at work; then a new one gets all the bars again."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True, bufsize=1) as process:
        for count, line in enumerate(lines[: LIVE_BARS // 2], 1):
            process.stdin.write(line)
            while count < LIVE_BARS // 2 - 20 and not (out.exists() and out.read_bytes().count(b"\n") >= count * rows):
                if process.poll() is not None:
                    raise SystemExit("watch ended early")
                time.sleep(0.005)
        process.kill()
    subprocess.run(command, input="".join(lines), text=True, check=True)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--symbol", default="ADI")
    options = parser.parse_args()
    data, symbol = options.data, options.symbol
    lines = gzip.decompress((data / "stocks" / f"{symbol}.csv.gz").read_bytes()).decode().splitlines(keepends=True)
    bars, schedule = ft.read(data / "stocks" / f"{symbol}.csv.gz"), data / "earnings.csv"
    events, start = ft.read_events(schedule, scheduled=True), bars["time"].iloc[-LIVE_BARS]
    models = {
        "forecast": ft.WaveNet(target=("price", "volume"), horizon=3),
        "anomalies": ft.Autoencoder(),
        "trend": ft.Trend(window=(20, 60)),
    }
    for name, model in models.items():
        fitted = model.fit(bars, events=events[events["date"] < start], until=start)
        batch = fitted.predict(bars, events=events)
        when = bar_time_column(batch)
        batch = batch[batch[when] >= start].sort_values(when, kind="stable", ignore_index=True)
        with tempfile.TemporaryDirectory() as folder:
            history, saved, out = (Path(folder) / file for file in (f"{symbol}.csv", "model", "out.jsonl"))
            history.write_text("".join(lines[:-LIVE_BARS]))
            fitted.save(saved)
            command = [*FORETAPE, *map(str, ("watch", history, "--load", saved, "--schedule", schedule, "-o", out))]
            killed_and_restarted(command, lines[-LIVE_BARS:], out, len(batch) // LIVE_BARS)
            live = pd.DataFrame(map(json.loads, out.read_text().splitlines())).astype(batch.dtypes.to_dict())
        if breach := first_difference(batch, live, 1e-5):
            raise SystemExit(f"{name}: {breach.when('live')}")
        numbers = batch.select_dtypes("floating")
        groups = batch["target"] if "target" in batch else batch["symbol"]
        shares = (numbers - live[numbers.columns]).abs() / numbers.abs().groupby(groups).transform("max")
        print(f"{name:10} {len(live):6,} rows, the same as in batch; largest difference {np.nanmax(shares):.1e}")


if __name__ == "__main__":
    main()
