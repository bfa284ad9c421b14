"""Anomaly scores and the alarm rule."""
