"""A trained model: saved, loaded, applied to files, exported and timed."""
