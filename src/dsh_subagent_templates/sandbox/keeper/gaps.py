"""The system calls that Landlock lets through, and that would reach beyond the sandbox."""

import errno
import os
import signal

from . import landlock
from .attributes import CALLS
from .seccomp import ALLOW, ASK, WHOLE, Rule, fail

_DENIED, _ABSENT = fail(errno.EACCES), fail(errno.ENOSYS)
# Programs fall back on older calls when these are absent.
_UNWATCHABLE = ("io_uring_setup", "setxattrat", "removexattrat", "file_setattr")
_IOCTLS = (
    *(0x5412, 0x541C),  # typing into a terminal
    *(0x40086602, 0x401C5820, 0x40087602, 0x40086604),  # the flags and generation of a file, as `chattr` sets them
    *(0x40806685, 0x800C6613),  # sealing a file, encrypting a folder
    *(0x50009401, 0x5000940E, 0x5000940F, 0x50009417, 0x50009418, 0x4008941A, 0x5000943F),  # Btrfs subvolumes
)
_SIGNAL_POSITION = {"kill": 1, "tkill": 1, "tgkill": 2, "rt_sigqueueinfo": 1, "rt_tgsigqueueinfo": 2}
_SET_OWNER = {"fcntl": (8, 15), "ioctl": (0x8901, 0x8902)}
"""These choose the process that a descriptor signals."""


def rules(abi: int) -> list[Rule]:
    """The filter that goes with this version of Landlock. `supervisor.py` answers what it asks."""
    found: list[Rule] = [(name, [], ASK) for name in CALLS if name != "truncate"]
    found += [(name, [], _ABSENT) for name in _UNWATCHABLE]
    found += [("ioctl", [(1, WHOLE, request)], _DENIED) for request in _IOCTLS]
    found += [("prlimit64", [(0, WHOLE, 0)], ALLOW), ("prlimit64", [], ASK)]
    if abi < landlock.TRUNCATE_ABI:
        found += [("truncate", [], ASK), ("openat2", [], _ABSENT)]
        for name, position in (("open", 1), ("openat", 2)):
            # Linux empties a file for `O_TRUNC` even if it is not opened for writing.
            for access in (os.O_RDONLY, os.O_ACCMODE):
                found.append((name, [(position, os.O_ACCMODE | os.O_TRUNC, access | os.O_TRUNC)], _DENIED))
    if abi < landlock.SIGNALS_ABI:
        for name, position in _SIGNAL_POSITION.items():
            # Neither harms a process, and Go sends itself the second all the time.
            found += [(name, [(position, WHOLE, harmless)], ALLOW) for harmless in (0, signal.SIGURG)]
            found.append((name, [], ASK))
        found.append(("pidfd_send_signal", [], _ABSENT))
        found += [(name, [(1, WHOLE, it)], _DENIED) for name, requests in _SET_OWNER.items() for it in requests]
    return found
