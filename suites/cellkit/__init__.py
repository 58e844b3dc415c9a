"""What runs inside a cell. The helpers for tests are the modules at the top of this package."""

# Paddle 2.6.2 brings its own zlib symbols. Loaded first, they break Python's zlib module.
import zlib  # noqa: F401
