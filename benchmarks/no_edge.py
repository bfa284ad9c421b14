"""How often do `backtest`, `trade` and `classify` find an edge in a world that has none? It should be 5% at most.

With --planted, the same worlds have an edge, which should be found.
"""

import argparse
import logging

import pandas as pd
from no_edge_worlds import BARS, FORMULAS, World, world

import foretape as ft
from foretape.forecast.catalogue import model_named

TRAINING_BARS = BARS * 5 // 9
PLANTED_AUTOCORRELATION = 0.3


def verdicts(case: World, model: str) -> dict[str, str]:
    shared = {"start": case.bars["time"].iloc[TRAINING_BARS], "events": case.events}
    task = {"horizon": case.horizon, "inputs": case.inputs}
    forecaster = model_named(model)(target=case.formula or "price", **task)
    thresholds = (FORMULAS.get(case.formula, 0),)
    classifier = ft.Classifier(target=case.formula or "direction", thresholds=thresholds, members=1, **task)
    runs = {
        "backtest": lambda: ft.backtest(forecaster, case.bars, **shared),
        "trade": lambda: ft.trade(
            case.bars, case.signal, cost_bps=0, **({} if isinstance(case.signal, str) else shared)
        ),
        "classify": lambda: ft.classify(case.bars, classifier, **shared),
    }
    return {command: verdict_of(run) for command, run in runs.items()}


def verdict_of(run) -> str:
    try:
        return run().verdict
    except ft.InputError as error:
        print(f"refused: {error}")
        return "refused"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--model", default="linear")
    parser.add_argument("--planted", action="store_true")
    args = parser.parse_args()
    logging.getLogger("foretape").setLevel(logging.ERROR)
    rows = {}
    for seed in range(args.first_seed, args.first_seed + args.worlds):
        trap, case = world(seed, PLANTED_AUTOCORRELATION * args.planted)
        rows[trap, seed] = found = verdicts(case, args.model)
        if "edge" in found.values() and not args.planted:
            print(f"world {seed}, {trap}: {found}", flush=True)
    table = pd.DataFrame.from_dict(rows, orient="index")
    edges = (table == "edge").assign(any=lambda each: each.any(axis=1), worlds=1)
    counts = edges.groupby(level=0).sum()
    counts.loc["all"] = counts.sum()
    print(f'Worlds that get "edge":\n{counts}\nRuns refused: {(table == "refused").sum(axis=None)}')


if __name__ == "__main__":
    main()
