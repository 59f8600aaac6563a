"""A working component of each kind. In a new package, `Example` becomes its own name."""
