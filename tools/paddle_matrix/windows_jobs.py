"""Windows's job object, which does there what a guarded process group does elsewhere."""

import ctypes
import subprocess
import sys
import time
from ctypes import wintypes

assert sys.platform == "win32"

# Suspended, so that it starts nothing before it is in its job. Ctrl-C does not reach a new group.
START_FLAGS = 0x4 | subprocess.CREATE_NEW_PROCESS_GROUP

_ACCOUNTING, _EXTENDED_LIMITS = 1, 9
_DIE_ON_UNHANDLED_EXCEPTION = 0x400  # in place of a dialog that waits for a click
_KILL_ON_JOB_CLOSE = 0x2000
_PROCESS_ALL_ACCESS = 0x1FFFFF
_KILLED = 137  # none of pytest's statuses
_DYING_SECONDS = 10.0

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of a 64-bit process."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("rest", ctypes.c_uint64 * 15),
    )


class _Accounts(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION."""

    _fields_ = (
        ("times", ctypes.c_int64 * 4),
        ("page_faults", wintypes.DWORD),
        ("started", wintypes.DWORD),
        ("active", wintypes.DWORD),
        ("killed", wintypes.DWORD),
    )


class Job:
    """Windows kills its processes when its handle closes, however this process ends."""

    def __init__(self) -> None:
        self._handle = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION)
        given = ctypes.byref(limits), ctypes.sizeof(limits)
        _checked(_kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, *given))

    def adopt(self, pid: int) -> None:
        """Take in a process that was started with `START_FLAGS`, and let it run."""
        process = wintypes.HANDLE(_checked(_kernel.OpenProcess(_PROCESS_ALL_ACCESS, False, pid)))
        try:
            _checked(_kernel.AssignProcessToJobObject(self._handle, process))
            if status := ctypes.windll.ntdll.NtResumeProcess(process):
                raise ctypes.WinError(ctypes.windll.ntdll.RtlNtStatusToDosError(status))
        finally:
            _kernel.CloseHandle(process)

    def kill(self) -> None:
        if self._handle:
            _kernel.TerminateJobObject(self._handle, _KILLED)

    def close(self) -> None:
        """A killed process holds its files for a moment, and nobody can delete them then."""
        deadline = time.monotonic() + _DYING_SECONDS
        while self._active() and time.monotonic() < deadline:
            time.sleep(0.01)
        handle, self._handle = self._handle, wintypes.HANDLE()
        _kernel.CloseHandle(handle)

    def _active(self) -> int:
        accounts = _Accounts()
        given = ctypes.byref(accounts), ctypes.sizeof(accounts), None
        _checked(_kernel.QueryInformationJobObject(self._handle, _ACCOUNTING, *given))
        return int(accounts.active)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
