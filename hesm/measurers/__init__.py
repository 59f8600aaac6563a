"""The sources of a search's scores: training on images, a table, or the user's function."""
