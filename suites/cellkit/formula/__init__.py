"""Turns one line of Python into a layer, its inputs and its name."""
