"""Recovery of a missing label: the regression, the evidence pool and all that they share."""
