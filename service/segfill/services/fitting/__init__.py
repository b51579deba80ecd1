"""Fits: asking for one, carrying it out, and using its results."""
