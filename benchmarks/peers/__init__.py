"""Ways to fit the reference case. Each module has `fit(case, folder)`, giving an `Answer`."""
