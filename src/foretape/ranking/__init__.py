"""Which signals sort the winners from the losers."""
