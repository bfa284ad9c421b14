"""The full report: its time against importing neuralforecast twice, the page's size, and how soon it is drawn.

python benchmarks/report_speed.py DATA --peers PYTHON [--large]
"""

import shutil
import tempfile
import time
from pathlib import Path

from harness import FORETAPE, arguments, timed
from playwright.sync_api import sync_playwright

LARGE = {"40 stocks": "stocks", "372,000 minutes": "intraday/HISTDATA_COM_ASCII_EURUSD_M12019.zip"}


def drawing_seconds(page_file):
    """From opening the file to the first chart, and to the last one on show."""
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start, seconds = time.perf_counter(), []
        page.goto(page_file.as_uri(), wait_until="commit")
        for selector in (".main-svg", "body[data-state=drawn]"):
            page.wait_for_selector(selector, timeout=300_000)
            seconds.append(time.perf_counter() - start)
        return seconds


def main():
    parser = arguments(__doc__)
    parser.add_argument("--large", action="store_true", help="also the 40 stocks and the one-minute bars")
    options = parser.parse_args()
    cases = {"another stock, which fills the caches": "stocks/MU.csv.gz", "one stock": "stocks/MSFT.csv.gz"}
    if options.peers:
        imports = [timed(options.peers, "-c", "import neuralforecast").seconds for _ in range(3)]
        print(f"importing neuralforecast twice: {sum(imports[1:]):.1f} s")
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        for name, file in (cases | (LARGE if options.large else {})).items():
            run = timed(*FORETAPE, "report", options.data / file, "-o", page)
            first, last = drawing_seconds(page)
            print(
                f"{name}: {run.seconds:.1f} s, {run.peak_megabytes:.0f} MB of memory; a page of "
                f"{page.stat().st_size / 1e6:.1f} MB, with its first chart in {first:.1f} s and all in {last:.1f} s"
            )


if __name__ == "__main__":
    main()
