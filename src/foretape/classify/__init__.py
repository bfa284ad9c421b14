"""Classifiers with coded outputs, which abstain when the code is inconsistent."""
