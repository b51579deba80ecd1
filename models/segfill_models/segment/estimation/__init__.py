"""Shares and totals of the segments, with intervals, and why labels may be missing."""
