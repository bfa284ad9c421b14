"""Features: formulas over the bars."""
