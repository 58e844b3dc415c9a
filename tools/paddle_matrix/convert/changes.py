"""What a conversion has changed, or why it cannot be made."""

from collections.abc import Sequence
from dataclasses import dataclass

from paddle_matrix.exports.graph import Operator


@dataclass(frozen=True)
class Change:
    operator: str  # "" for a change to the whole file
    layer: str
    what: str
    issue: str = ""  # the known issue that is its reason

    @classmethod
    def of(cls, operator: Operator, what: str, issue: str = "") -> "Change":
        return cls(operator.name, operator.layer, what, issue)


class Refused(Exception):
    """`obstacles` are the operators in the way, each with why."""

    def __init__(self, reason: str, obstacles: Sequence[Change] = ()) -> None:
        super().__init__(reason)
        self.reason, self.obstacles = reason, list(dict.fromkeys(obstacles))
