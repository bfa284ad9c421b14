"""The Numenta Anomaly Benchmark: 58 labelled series, each fitted on its probation rows and scored causally.

One setting serves all files. A detector reports the first alarm of each episode, and, as NAB does, the one threshold
that scores best over all files is used. Settings were chosen on the even-numbered files, so the odd ones are shown too.
"""

import logging
import time

import numpy as np
import pandas as pd
from harness import arguments
from nab_scoring import File, read_files, score, windowed_gaussian

import foretape as ft

MERGE = 30
THRESHOLDS = np.geomspace(0.5, 64, 43)


def scores_of(model, file: File) -> np.ndarray:
    # A few files repeat or turn back their timestamps. A microsecond a row keeps the file's order.
    times = np.maximum.accumulate(file.time) + np.arange(len(file.time)).astype("timedelta64[us]")
    bars = pd.DataFrame({"time": times, "value": file.value})
    scores = model.fit(bars, until=pd.Timestamp(times[file.probation])).predict(bars)["score"].to_numpy()
    return np.concatenate([np.zeros(file.probation), scores])


def episode_starts(scores: np.ndarray, threshold: float) -> np.ndarray:
    alarms, starts = np.flatnonzero(scores > threshold), np.full(len(scores), np.nan)
    starts[alarms[np.diff(alarms, prepend=-MERGE - 1) > MERGE]] = 1
    starts[-1] = np.nan_to_num(starts[-1])  # so that no file is without a score
    return starts


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--models", nargs="+", default=["Autoencoder", "ZScore"], help="Autoencoder, ZScore or PCA")
    parser.add_argument("--plain", action="store_true", help="without novel=True")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    files = read_files(args.folder / "data" / "nab")
    # NAB's result files keep 12 digits, and its published figure depends on the ties that this makes.
    print(f"windowed Gaussian: {score(files, [windowed_gaussian(file).round(12) for file in files])[0]:.2f} (39.65)")
    for name in args.models:
        start = time.perf_counter()
        scores = [scores_of(getattr(ft, name)(novel=not args.plain, merge=MERGE), file) for file in files]
        seconds = time.perf_counter() - start
        trials = {level: [episode_starts(each, level) for each in scores] for level in THRESHOLDS}
        best = max(trials, key=lambda level: score(files, trials[level], 1)[0])
        parts = (slice(None), slice(0, None, 2), slice(1, None, 2))
        whole, even, odd = (score(files[part], trials[best][part], 1)[0] for part in parts)
        print(
            f"{name}: {whole:.1f} at a threshold of {best:.2f} (even files {even:.1f}, odd files {odd:.1f}); "
            f"{max(score(files, scores)[0], 0):.1f} with every alarm reported; {seconds:.0f} s"
        )


if __name__ == "__main__":
    main()
