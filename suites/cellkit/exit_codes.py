"""What a process's exit code says. The tool reads this file too, so it imports no Paddle."""

import signal

_WINDOWS_SIGNALS = {
    0x40000015: "SIGABRT",  # fatal application exit
    0x80000002: "SIGBUS",  # misaligned data
    0x80000003: "SIGTRAP",  # breakpoint
    0xC0000005: "SIGSEGV",  # access violation
    0xC0000006: "SIGBUS",  # a mapped page cannot be read
    0xC000001D: "SIGILL",
    **dict.fromkeys(range(0xC000008D, 0xC0000096), "SIGFPE"),  # float and integer arithmetic
    0xC0000096: "SIGILL",  # privileged instruction
    0xC00000FD: "SIGSEGV",  # stack overflow
    0xC000013A: "SIGINT",
    0xC0000374: "SIGABRT",  # corrupt heap
    0xC0000409: "SIGABRT",  # fail fast, which is how abort() ends
    0xE06D7363: "SIGABRT",  # a C++ exception that nothing caught
}
_ABORTED_ON_WINDOWS = 3  # which a program may also exit with


def signal_name(returncode: int, last_words: str = "") -> str:
    """The signal that ended a process, or "" if it exited. `last_words` are faulthandler's."""
    if returncode == _ABORTED_ON_WINDOWS and "Fatal Python error: Aborted" in last_words:
        return "SIGABRT"
    # Windows ends a process with the code of its exception, which some callers read as signed.
    status = returncode & 0xFFFFFFFF
    if status in _WINDOWS_SIGNALS or status >> 24 == 0xC0:
        return _WINDOWS_SIGNALS.get(status, f"exception 0x{status:08X}")
    if returncode >= 0:
        return ""
    try:
        return signal.Signals(-returncode).name
    except ValueError:
        return f"signal {-returncode}"
