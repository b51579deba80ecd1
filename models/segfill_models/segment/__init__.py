"""Recovery of a missing label: the regression, the stack and all that they share."""
