"""For the authors of plugins: a new package, and what the installed ones declare."""
