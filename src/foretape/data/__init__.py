"""Bars, times, events, joins and resampling; simulated bars."""
