"""How far a fit's guesses can be trusted, judged on rows whose label it did not see."""
