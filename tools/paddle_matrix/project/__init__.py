"""The user's project: its tests, its packages, and the files that a result is evidence about."""
