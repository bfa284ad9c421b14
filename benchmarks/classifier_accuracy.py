"""Is the classifier more accurate where it acts? On simulated series, then on 40 stocks from 2017."""

import pandas as pd
from harness import arguments
from trading_cases import sometimes_predictable

import foretape as ft

FIGURES = ["acts", "accuracy", "base_rate", "persistence", "accuracy_all", "calibration_error"]


def row(results: list[ft.Classification]) -> dict[str, object]:
    """Figures for the bars acted on are pooled over the runs, by how often each acts."""
    found = pd.DataFrame([result.summary() for result in results])
    figures = found[FIGURES].astype(float)
    pooled = figures[FIGURES[1:4]].mul(figures["acts"], axis=0).sum(min_count=1) / figures["acts"].sum()
    return {**figures.mean(), **pooled, "edge": f"{(found['verdict'] == 'edge').sum()} of {len(results)}"}


def main() -> None:
    stocks = ft.read(arguments(__doc__).parse_args().data / "stocks")
    rows = {}
    for name, pull in (("predictable a third of the time", 0.8), ("the same, half as strongly", 0.4), ("noise", 0)):
        series = [sometimes_predictable(6000, seed, pull) for seed in range(100, 110)]
        rows[name] = row([ft.classify(bars, start=bars["time"][4000]) for bars in series])
    questions = {
        "stocks: direction": ft.Classifier(),
        "stocks: ADX in 5 bars": ft.Classifier(target="adx(14)", thresholds=(20, 30, 40), horizon=5),
    }
    rows |= {name: row([ft.classify(stocks, model, start="2017-01-01")]) for name, model in questions.items()}
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    main()
