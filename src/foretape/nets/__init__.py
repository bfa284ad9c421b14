"""Layers and the one training loop. Arrays only: it knows nothing of markets."""
