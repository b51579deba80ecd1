"""Workbooks: reading one, writing a new one, and editing the user's own."""
