"""Faults in bars."""
