"""Sample paths: outcomes that are joint over steps, targets and symbols, with the forecast's own quantiles."""
