"""Measuring architectures by training them, within a budget and limits."""
