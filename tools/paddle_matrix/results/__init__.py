"""The files that a run leaves: their contents, writing them, and finding and reading them."""
