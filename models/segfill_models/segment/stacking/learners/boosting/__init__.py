"""Gradient-boosted trees (Friedman 2001), by LightGBM."""
