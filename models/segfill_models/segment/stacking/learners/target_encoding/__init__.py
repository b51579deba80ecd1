"""Smoothed target encoding (Micci-Barreca 2001)."""
