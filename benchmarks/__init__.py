"""Measurements of segfill beside its peers. Run them with `make bench`."""
