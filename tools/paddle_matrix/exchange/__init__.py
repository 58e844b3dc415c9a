"""`exchange`: models that one cell saved, read by every other, and the archive that keeps them."""
