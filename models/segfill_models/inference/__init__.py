"""Numerical inference, written once for every kind of model."""
