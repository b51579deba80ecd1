"""Time to an event when some rows are censored: log T = x b + sigma W."""
