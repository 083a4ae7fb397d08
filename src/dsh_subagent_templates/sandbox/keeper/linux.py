"""The system calls that Python has no function for."""

import ctypes
import os
import sys

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38

Argument = int | bytes | ctypes.Array[ctypes.c_char] | None
_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: Argument) -> int:
    """Call a function of the C library, and raise `OSError` if it fails."""
    result: int = getattr(_libc, function)(*(ctypes.c_long(it) if isinstance(it, int) else it for it in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def prctl(option: int, value: int) -> None:
    """Set an option of this process. Does nothing on other systems."""
    if sys.platform == "linux":
        call("prctl", option, value, 0, 0, 0)
