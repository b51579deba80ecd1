"""Blank rows drawn at random for a person to label, which test a fit with no assumption."""
