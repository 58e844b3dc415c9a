"""Across releases: `exchange`, `check` and `bisect`, on the same cells as everything else."""
