"""Runs Windows's own builds of Python, uv and Paddle on Linux, for `nox -s windows`."""
