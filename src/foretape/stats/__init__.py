"""Trailing and robust statistics, seasons, breaks, GARCH, ridge regression and the bootstrap."""
