"""The risk of a portfolio: value-at-risk, expected shortfall and volatility, and their backtest."""
