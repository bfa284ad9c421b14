"""The share of the largest real moves that raise an alarm, with each stock judged alone under default settings."""

import logging

import numpy as np
import pandas as pd
from harness import arguments

import foretape as ft

YEAR = 250
SIZES = (4, 6, 8)  # standard deviations of the year before

args = arguments(__doc__).parse_args()
logging.disable(logging.WARNING)
tables = []
for _, bars in ft.read(args.data / "stocks").groupby("symbol"):
    moves = np.log(bars.set_index("time")["adj_close"]).diff()
    scores = ft.find_anomalies(bars).scores.set_index("time")
    tables.append(scores.assign(size=(moves / moves.rolling(YEAR).std().shift()).abs()))
scored = pd.concat(tables)
print(f"all {len(scored):,} bars: {scored['alarm'].mean():.2%}")
for size in SIZES:
    alarms = scored["alarm"][scored["size"] > size]
    print(f"{len(alarms):,} moves beyond {size} standard deviations: {alarms.mean():.1%}")
