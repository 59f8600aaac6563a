"""The run folder: its settings, its result, and the formats in which it is stored."""
