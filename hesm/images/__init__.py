"""Searches on images: choosing sizes, keeping limits, and measuring by training."""
