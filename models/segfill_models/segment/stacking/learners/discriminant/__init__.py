"""A linear discriminant, for tables of many numbers."""
