"""A two-way table in which either variable, or both, may be missing."""
