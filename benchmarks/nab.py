"""The Numenta Anomaly Benchmark: 58 labelled series, each fitted on its probation rows and scored causally.

One setting serves all files, and a detector reports the first alarm of each episode. Each line gives the score at the
detector's own threshold, then at the best multiple of it over all files, which is how NAB's published scores are made.
Settings were chosen on the even-numbered files, so the odd ones are shown too.
"""

import logging

import numpy as np
from harness import arguments
from nab_scoring import File, bars_of, read_files, score, windowed_gaussian

import foretape as ft

MERGES = (3, 30)  # the default, and a longer one
SETTINGS = {"default": {}, "novel": {"novel": True}}
MULTIPLES = 2 ** np.linspace(-3, 3, 37)


def margins(detector, file: File) -> np.ndarray:
    """Each row's score over the threshold."""
    scores = detector.predict(bars_of(file))["score"].to_numpy()
    return np.concatenate([np.zeros(file.probation), scores / detector.threshold])


def episode_starts(scores: np.ndarray, threshold: float, merge: int) -> np.ndarray:
    alarms, starts = np.flatnonzero(scores > threshold), np.full(len(scores), np.nan)
    starts[alarms[np.diff(alarms, prepend=-merge - 1) > merge]] = 1
    starts[-1] = np.nan_to_num(starts[-1])  # so that no file is without a score
    return starts


def report(name: str, files: list[File], scores: list[np.ndarray], merge: int) -> None:
    def at(multiple: float, part: slice = slice(None)) -> float:
        return score(files[part], [episode_starts(each, multiple, merge) for each in scores[part]], 1)[0]

    best = max(MULTIPLES, key=at)
    even, odd = (at(best, slice(first, None, 2)) for first in (0, 1))
    print(f"{name}, merge={merge}: {at(1):.1f}; {at(best):.1f} at {best:.2f} times (even {even:.1f}, odd {odd:.1f})")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--models", nargs="+", default=["Autoencoder", "ZScore"], help="Autoencoder, ZScore or PCA")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    files = read_files(args.data / "nab")
    # NAB's result files keep 12 digits, and its published figure depends on the ties that this makes.
    print(f"windowed Gaussian: {score(files, [windowed_gaussian(file).round(12) for file in files])[0]:.2f} (39.65)")
    for name in args.models:
        fitted = [getattr(ft, name)().fit(bars_of(file)[: file.probation]) for file in files]
        for setting, changes in SETTINGS.items():
            scores = [margins(each.adjusted(**changes), file) for each, file in zip(fitted, files, strict=True)]
            for merge in MERGES:
                report(f"{name}, {setting}", files, scores, merge)
            print(f"  with every alarm reported, at its own threshold: {score(files, scores, 1)[0]:.1f}")


if __name__ == "__main__":
    main()
