"""The kinds of result. A new one is a module here, and an entry in `KINDS`."""

from paddle_matrix.kinds.census import CENSUS
from paddle_matrix.kinds.check import CHECK
from paddle_matrix.kinds.conversions import CONVERSIONS
from paddle_matrix.kinds.exchange import EXCHANGE
from paddle_matrix.kinds.random_graphs import RANDOM
from paddle_matrix.kinds.suites import SUITES
from paddle_matrix.kinds.zoo import ZOO

__all__ = ["CENSUS", "CHECK", "CONVERSIONS", "EXCHANGE", "KINDS", "RANDOM", "SUITES", "ZOO"]

KINDS = {kind.name: kind for kind in (SUITES, EXCHANGE, CENSUS, RANDOM, CHECK, CONVERSIONS, ZOO)}
