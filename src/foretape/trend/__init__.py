"""Trend detection by shape, calibrated against chance."""
