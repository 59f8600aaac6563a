"""Runs as people see them: a page for one, and a table and a figure for several."""
