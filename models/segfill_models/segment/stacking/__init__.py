"""Stacking (Wolpert 1992): cross-fitted base learners, weighted by a Bayesian model."""
