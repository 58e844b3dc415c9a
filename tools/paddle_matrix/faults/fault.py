"""One way in which a test went wrong, and its cause in one line."""

import re
from dataclasses import dataclass

from paddle_matrix.results.model import Failure, Outcome
from paddle_matrix.text import one_line

_SUMMARY_HEADING = re.compile(r"(?s).*Error Message Summary:\s*(-{3,}\s*)?")
# Paddle puts a Python stack before the cause, in the Executor, under to_static and under SOT.
_PYTHON_STACK = re.compile(
    r"\A(\w+: )?In (user code|transformed code|simulate execution):"
    r".*?\n {0,4}(\w+\.)*(?=\w+(: |\s*\Z))",
    re.DOTALL,
)
_NATIVE_STACK = re.compile(r"C\+\+ Traceback \(most recent call last\):\n-+\n((?:\d+ +.*\n)*)")
_PASS = re.compile(r"\b(?!IrAnalysis|PatternRewrite)([A-Z]\w+Pass)::")
_PYTHON_FRAME = re.compile(r'File "(?:.*[/\\])?(.+)", line \d+ in (\S+)')


@dataclass(frozen=True)
class Fault:
    """A failure and a teardown error are two."""

    outcome: str
    text: str
    trace: str
    exception: str = ""
    signal: str = ""
    stage: str = ""
    mismatch: str = ""
    frames: tuple[str, ...] = ()  # of a crash or a hang, from the innermost
    waited: float = 0.0  # how long a hang had been in its stage

    @property
    def ended_process(self) -> bool:
        return self.outcome in (Outcome.CRASHED, Outcome.TIMEOUT)

    @property
    def message(self) -> str:
        # Paddle puts its C++ stack first, and the cause after a heading.
        heading = _SUMMARY_HEADING.match(self.text)
        cause = _PYTHON_STACK.sub("", self.text[heading.end() if heading else 0 :].lstrip())
        cause = cause.partition("[Hint: Expected")[0]  # the C++ condition, which the trace has
        prefix = "" if cause.startswith(self.exception) else f"{self.exception}: "
        return one_line(prefix + cause).removesuffix(":")

    @property
    def pass_name(self) -> str:
        """The innermost optimisation pass on the stack of a crash."""
        return next((found[1] for each in self.frames if (found := _PASS.search(each))), "")

    @property
    def failure(self) -> Failure:
        crashed_in = self.frames[0] if self.frames and self.outcome == Outcome.CRASHED else ""
        return Failure(
            stage=self.stage,
            exception=one_line(self.exception),
            mismatch=self.mismatch,
            ending=self.outcome if self.ended_process else "",
            signal=self.signal,
            frame=one_line(re.sub(r"(?<=\w)\(.*", "", crashed_in), 150),  # less C++'s parameters
        )


def frames_in(python_stack: str, output: str) -> tuple[str, ...]:
    """From the stack that faulthandler wrote, and the one that Paddle printed as it died."""
    # An exception that a test printed has such a stack too, so only a signal's counts.
    before_signal, found, _ = output.rpartition("is detected by the operating system")
    last = before_signal[before_signal.rfind("C++ Traceback") :] if found else ""
    native = stack[1].splitlines() if (stack := _NATIVE_STACK.match(last)) else []
    own_thread = python_stack.rpartition("Current thread")[2].partition("\n\n")[0]
    return (
        *(line.split(maxsplit=1)[-1] for line in reversed(native)),
        *(f"{function} ({file})" for file, function in _PYTHON_FRAME.findall(own_thread)),
    )
