"""Streams, feeds and the journal."""
