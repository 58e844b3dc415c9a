"""Environments: one virtual environment for each distinct wheel set, built with uv."""
