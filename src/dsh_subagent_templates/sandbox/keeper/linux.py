"""The system calls that Python has no function for."""

import ctypes
import os
import sys

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
NEW_MOUNTS, NEW_USER = 0x20000, 0x10000000
NO_SUID_OR_DEVICES, RECURSIVE_BIND, _RECURSIVE_SLAVE = 2 | 4, 1 << 14 | 1 << 12, 1 << 14 | 1 << 19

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


def unshare_mounts() -> None:
    """Gives this process a namespace in which it may mount."""
    try:
        call("unshare", NEW_MOUNTS)
    except PermissionError:
        user, group = os.geteuid(), os.getegid()
        call("unshare", NEW_USER | NEW_MOUNTS)
        for name, text in {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}.items():
            with open(f"/proc/self/{name}", "wb", buffering=0) as file:
                file.write(text.encode())
    call("mount", None, b"/", None, _RECURSIVE_SLAVE, None)


def can_unshare_mounts() -> bool:
    """Tried in a fork, since AppArmor, where it lets only bubblewrap do this, refuses when half of it is done."""
    if not (fork := os.fork()):
        try:
            unshare_mounts()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(fork, 0)[1] == 0
