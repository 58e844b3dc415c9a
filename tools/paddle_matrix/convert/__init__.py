"""`convert`: from an export to one that gives its numbers on another release, with the proof."""
