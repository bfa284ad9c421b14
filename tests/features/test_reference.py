from pathlib import Path

from foretape.features.reference import reference_page


def test_the_reference_page_is_current():
    page = (Path(__file__).parents[2] / "docs" / "feature-reference.md").read_text(encoding="utf-8")
    assert page == reference_page(), "Run: python -m foretape.features.reference > docs/feature-reference.md"
