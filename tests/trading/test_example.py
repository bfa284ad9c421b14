import runpy
import sys
from pathlib import Path

import foretape as ft

EXAMPLE = Path(__file__).parents[2] / "examples" / "ruggiero_gold.py"


def test_ruggieros_recipe_finds_no_edge_in_simulated_markets(tmp_path, monkeypatch, capsys):
    for seed, name in enumerate(("GC=F", "CL=F", "DGS10")):
        bars = ft.simulate_market(700, seed=seed).drop(columns="symbol")
        (bars[["time", "close"]] if name == "DGS10" else bars).to_csv(tmp_path / f"{name}.csv", index=False)
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), str(tmp_path), "--page", str(tmp_path / "charts.html")])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "No edge." in capsys.readouterr().out.partition("\nTrading ")[2]
    assert "Equity after costs" in (tmp_path / "charts.html").read_text()
