"""Fits each source of evidence: a function from a `Training` and some folds to a `Source`."""
