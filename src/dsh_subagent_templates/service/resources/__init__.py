"""What children are given: checkouts, equipment and routes, and the settings and prices behind them."""
