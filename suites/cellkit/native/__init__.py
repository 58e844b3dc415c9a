"""Custom operators and a device plug-in, built from `csrc/` against the cell's own wheel."""
