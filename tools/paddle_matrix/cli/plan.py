"""`paddle-matrix plan`."""

from argparse import Namespace

from paddle_matrix.cli import flags
from paddle_matrix.errors import GREEN


def define(command: flags.Command) -> None:
    sub = command(
        "plan",
        _plan,
        "print CI jobs for the cells",
        "--ci github --hosted-only",
        '--ci gitlab "*-3.3.1" --shards 2',
    )
    flags.add_patterns(sub)
    sub.add_argument("--ci", choices=("github", "gitlab"), required=True)
    sub.add_argument(
        "--shards", type=flags.whole(1, 10_000), metavar="N", help="at most N jobs for each device"
    )
    sub.add_argument(
        "--hosted-only", action="store_true", help="leave out devices that need your own runners"
    )
    sub.add_argument(
        "--enable",
        default="",
        metavar="DEVICES",
        help="with --hosted-only, keep these devices, as in 'cuda,xpu'",
    )
    sub.add_argument("--outputs", action="store_true", help="print the lines for $GITHUB_OUTPUT")
    sub.add_argument("--no-census", action="store_true", help="plan no jobs for the census")
    flags.add_quick(sub, "plan the matrix's [quick] plan, as for a pull request")
    flags.add_refresh(sub, "have the jobs resolve every requirement again, as for a nightly")


def _plan(given: Namespace) -> int:
    from paddle_matrix.commands.plan import PlanOptions, plan

    print(plan(flags.options_of(PlanOptions, given)))
    return GREEN
