"""Scores that need no training by hesm: tables of results, and the user's own function."""

from hesm.tables.table import Record, Table

__all__ = ["Record", "Table"]
