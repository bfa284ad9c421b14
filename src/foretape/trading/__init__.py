"""A test of a trading signal that does not flatter it."""
