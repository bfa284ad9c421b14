"""Forecasters: a target transform, a predictor and a calibrator."""
