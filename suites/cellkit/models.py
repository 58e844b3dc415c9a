"""The earlier name of `cellkit.cases.models`."""

from cellkit.cases.models import *  # noqa: F403
