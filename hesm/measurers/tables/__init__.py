"""Scores that are looked up in a table of results."""

from hesm.measurers.tables.table import Record, Table

__all__ = ["Record", "Table"]
