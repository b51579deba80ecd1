"""Logistic regression on the TF-IDF of character and word n-grams."""
