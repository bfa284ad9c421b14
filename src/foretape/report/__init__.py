"""The survey, charts and the page."""
