"""The evidence pool: several cross-fitted classifiers, weighted by a Bayesian model."""
