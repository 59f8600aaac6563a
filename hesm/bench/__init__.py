"""Judges ways of searching, and surrogates, against a table's known answers."""
