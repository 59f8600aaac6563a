"""Carries out a search or a training from start to end, with all its readers attached."""
