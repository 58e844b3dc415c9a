"""`paddle-matrix doctor`."""

from argparse import Namespace

from paddle_matrix.cli import flags
from paddle_matrix.errors import GREEN, NOT_GREEN


def define(command: flags.Command) -> None:
    summary = "say which cells this machine can run, and what the others lack"
    flags.add_patterns(command("doctor", _doctor, summary, "", '"*-cuda-*"'))


def _doctor(given: Namespace) -> int:
    from paddle_matrix.cli.output import print_data
    from paddle_matrix.commands.doctor import DoctorOptions, doctor
    from paddle_matrix.doctor.findings import is_healthy
    from paddle_matrix.doctor.report import render

    matrix, diagnoses = doctor(flags.options_of(DoctorOptions, given))
    print_data(render(matrix, diagnoses))
    return GREEN if is_healthy(diagnoses) else NOT_GREEN
