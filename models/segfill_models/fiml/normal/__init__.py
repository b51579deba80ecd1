"""Means and covariances of numeric columns with any pattern of blanks."""
