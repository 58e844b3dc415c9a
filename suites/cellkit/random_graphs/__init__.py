"""Random graphs of the census's cases: growing them, trying them and shrinking them."""
