"""Retrains the shipped weights, on simulated curves alone: python -m foretape.trend weights.foretape"""

import argparse

from foretape.core.errors import InputError
from foretape.core.files import require_writable
from foretape.trend.training import train_trend

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m foretape.trend", description=__doc__)
    parser.add_argument("out", help="the file to write")
    parser.add_argument("--effort", type=float, default=1.0, help="scales the numbers of curves and steps")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    try:
        require_writable(args.out)
        train_trend(effort=args.effort, seed=args.seed).save(args.out)
    except InputError as error:
        parser.error(str(error))
