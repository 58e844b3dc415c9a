"""The one record of a failure: all that a known issue can ask about it."""

import re

import msgspec
from msgspec.structs import replace

from paddle_matrix.text import one_line, printable, shortened

_MAX_STORED_TEXT = 12_000
_MAX_STORED_FRAMES, _MAX_STORED_FRAME = 100, 500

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
# All that Python is told of an exception that is not Paddle's own. Its log names the operator.
_BARE_EXCEPTION = re.compile("std::exception|Unknown exception")  # the second on Windows
_RAISING_OPERATOR = re.compile(r"\] (\S+) raises an exception")


class Failure(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """What reports and the grid's JSON show of a fault."""

    stage: str = ""  # one that `cellkit.stages` marks; else pytest's phase
    exception: str = ""
    mismatch: str = ""  # of outputs: count, shape, dtype, nan or values
    ending: str = ""  # of the process: crashed or timeout
    signal: str = ""
    frame: str = ""  # the innermost one of a crash, or the operator behind a bare exception
    smallest: str = ""  # of a random graph: the smallest one that fails in the same way
    by_paddle: bool = False  # an assertion in Paddle's own code, and not the test's

    @property
    def is_silent(self) -> bool:
        """Paddle said nothing, and only the test found it."""
        is_asserted = self.exception == "AssertionError" and self.stage in ("compare", "call", "")
        return bool(self.mismatch) or (is_asserted and not self.by_paddle)


class Fault(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """One way in which a test or a call went wrong. A failure and a teardown error are two."""

    outcome: str
    text: str
    trace: str = ""
    exception: str = ""
    signal: str = ""
    stage: str = ""
    mismatch: str = ""
    frames: tuple[str, ...] = ()  # from the innermost
    waited: float = 0.0  # how long a hang had been in its stage
    cut_short: bool = False  # a hang that was ended at its entry's limit, and not at the run's
    largest_error: float | None = None
    by_paddle: bool = False

    @property
    def ended_process(self) -> bool:
        return self.outcome in ("crashed", "timeout")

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
        frame = self.frames[0] if self.frames and self.outcome != "timeout" else ""
        return Failure(
            stage=self.stage,
            exception=one_line(self.exception),
            mismatch=self.mismatch,
            ending=self.outcome if self.ended_process else "",
            signal=self.signal,
            frame=one_line(re.sub(r"(?<=\w)\(.*", "", frame), 150),  # less C++'s parameters
            by_paddle=self.by_paddle,
        )

    def with_operator_from(self, log: str) -> "Fault":
        """Gives a bare `std::exception` the operator that raised it, as its frame."""
        if self.ended_process or not _BARE_EXCEPTION.search(self.text):
            return self
        return replace(self, frames=tuple(_RAISING_OPERATOR.findall(log)[-1:]))

    def to_store(self) -> "Fault":
        """A result has the trace already, and is judged anew from the rest."""
        return replace(
            self,
            text=printable(shortened(self.text, _MAX_STORED_TEXT)),
            trace="",
            exception=printable(self.exception),
            frames=tuple(
                printable(each[:_MAX_STORED_FRAME]) for each in self.frames[:_MAX_STORED_FRAMES]
            ),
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
