"""How often the 1% and 5% quantiles of the 10-bar return are breached on the 40 stocks, fitted before 2017."""

from harness import arguments

import foretape as ft
from foretape.forecast.catalogue import model_named

LIMITS = {"q1": "0.6 to 1.6%", "q5": "4 to 6.5%"}

parser = arguments(__doc__)
parser.add_argument("--model", default="auto")
parser.add_argument("--no-schedule", action="store_true")
args = parser.parse_args()
data = args.data

events = None if args.no_schedule else ft.read_events(data / "earnings.csv", scheduled=True)
model = model_named(args.model)(target="return", horizon=10, quantiles=(0.01, 0.05))
result = ft.backtest(model, data / "stocks", start="2017-01-01", events=events)
last = result.forecasts.query("step == 10").dropna(subset="truth")
year = last["origin"].dt.year
periods = {"2017-2019": last[year <= 2019]} | {str(each): rows for each, rows in last.groupby(year)}
print(f"Over all origins. From 2017 to 2019 the limits are {' and '.join(LIMITS.values())}.")
for name, rows in periods.items():
    rates = "  ".join(f"{level} {(rows['truth'] < rows[level]).mean():6.2%}" for level in LIMITS)
    print(f"{name:10} {len(rows):7,} origins  {rates}")
print("\nOn windows that do not overlap, over the whole test:")
print(result.breaches().drop(columns="target").to_string(index=False))
