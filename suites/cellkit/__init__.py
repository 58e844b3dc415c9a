"""What runs inside a cell: the pytest plug-in and the helpers that the suites share."""

# Paddle 2.6.2 brings its own zlib symbols. Loaded first, they break Python's zlib module.
import zlib  # noqa: F401
