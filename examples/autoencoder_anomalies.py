"""An autoencoder finds abnormal days in the S&P 500, and its score is tried as a trading signal.

The usual demonstration has three flaws that this one avoids. It sends one price through 32-16-32 units, which is no
bottleneck; here 18 scale-free values go through 4. It shuffles before it splits; here training ends in 2006. And its
threshold is 0.1 dollars squared; here it comes from a false-alarm rate on held-out bars.
"""

import argparse
from pathlib import Path

import numpy as np

import foretape as ft
from foretape.io.samples import demo_bars


def main(page):
    bars = demo_bars().query("symbol == 'SP500'")
    model = ft.Autoencoder(layers=(32, 16), code=4, training=ft.Training(steps=800), outputs=("code", "rebuilt"))
    found = ft.find_anomalies(bars, model, train_until="2007-01-01")
    print(found.summary, found.losses.round(3).to_string(index=False), sep="\n\n", end="\n\n")
    for episode in found.episodes.nlargest(10, "score").sort_values("start").itertuples():
        print(f"{episode.peak:%F}  {episode.score:4.1f}  {episode.reason}")

    table = found.scores.merge(bars, on=["symbol", "time"])
    moves = np.log(table["close"]).diff()
    print(f"\nThe rebuilt close is {(table['rebuilt_close'] / table['close'] - 1).abs().median():.2%} from the close.")
    print("Correlation of each code with the day's move:", table.filter(like="code_").corrwith(moves).round(2).tolist())

    calm = table.rename(columns={"score": "abnormality"})[[*bars.columns, "abnormality"]]
    print("\nHolding the index except after an abnormal day:")
    print(ft.trade(calm, f"abnormality < {found.threshold}").verdict)
    ft.write_page(found, page)
    print(f"\nThe scores, the alarms and the training and validation losses are drawn in {page}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--page", type=Path, default="autoencoder_anomalies.html", help="the HTML file for the charts")
    main(**vars(parser.parse_args()))
