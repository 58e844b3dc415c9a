"""A package, so that its files can share their cells."""
