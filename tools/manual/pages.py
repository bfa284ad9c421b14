"""The manual's pages, and the sample files that their commands read."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def write_sample_files() -> None:
    """Run the tour's own program for them, so that a reader gets the very files that the outputs come from."""
    tour = (DOCS / "tour.md").read_text("utf-8")
    (program,) = re.findall(r"<!-- sample files -->\s*```python\n(.*?)^```", tour, re.MULTILINE | re.DOTALL)
    exec(program, {})
