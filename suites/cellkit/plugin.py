"""What `pytest -p cellkit.plugin` loads."""

from cellkit.harness.plugin import cell

__all__ = ["cell"]

pytest_plugins = ["cellkit.harness.plugin"]
