"""What a search found, for people and for programs."""

import dataclasses
import json

from paddle_matrix.bisect.search import Bisection


def as_text(finding: Bisection) -> str:
    good, bad = finding.last_good, finding.first_bad
    lines = [
        f"last good: {good.release} (commit {good.commit}, as {good.cell})",
        f"first bad: {bad.release} (commit {bad.commit}, as {bad.cell})",
        f"error: {bad.reason}",
    ]
    if finding.between:
        lines.append("That leaves a range. These lie between the two, and could not be tried:")
        lines += [f"  {each.release}: {each.status}: {each.reason}" for each in finding.between]
    return "\n".join(lines)


def as_json(finding: Bisection) -> str:
    good, bad = finding.last_good, finding.first_bad
    document = {
        "schema": 1,
        "last_good": good.release,
        "first_bad": bad.release,
        "last_good_commit": good.commit,
        "first_bad_commit": bad.commit,
        "error": bad.reason,
        "untried_between": [each.release for each in finding.between],
        "trials": [dataclasses.asdict(trial) for trial in finding.trials],
    }
    return json.dumps(document, indent=1)
