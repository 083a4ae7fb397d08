"""Builds and installs a filter of system calls."""

import ctypes
import errno
import os
import struct

from . import linux

ALLOW, ASK = 0x7FFF0000, 0x7FC00000
WHOLE = 0xFFFFFFFF
Condition = tuple[int, int, int]
"""An argument's position, a mask for its low 32 bits, and the value that the masked bits must have."""
Rule = tuple[str, list[Condition], int]
"""A call's name, the conditions that must all hold, and the verdict. The first rule that matches decides."""

# The numbers on x86-64 and on ARM64, which are the processors that DSH is built for.
_NUMBERS = {
    "chmod": (90, None),
    "chown": (92, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "fcntl": (72, 25),
    "file_setattr": (469, 469),
    "fremovexattr": (199, 16),
    "fsetxattr": (190, 7),
    "futimesat": (261, None),
    "io_uring_setup": (425, 425),
    "ioctl": (16, 29),
    "kill": (62, 129),
    "lchown": (94, None),
    "lremovexattr": (198, 15),
    "lsetxattr": (189, 6),
    "open": (2, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "pidfd_send_signal": (424, 424),
    "prlimit64": (302, 261),
    "removexattr": (197, 14),
    "removexattrat": (466, 466),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "seccomp": (317, 277),
    "setxattr": (188, 5),
    "setxattrat": (463, 463),
    "tgkill": (234, 131),
    "tkill": (200, 130),
    "truncate": (76, 45),
    "utime": (132, None),
    "utimensat": (280, 88),
    "utimes": (235, None),
}
_NEWEST_KNOWN = 469
_PROCESSORS = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_COLUMN, _ARCHITECTURE = _PROCESSORS.get(os.uname().machine, (0, 0))
NUMBERS = {name: number for name, both in _NUMBERS.items() if (number := both[_COLUMN]) is not None}

_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_SET_FILTER = 1
_NEW_LISTENER, _WAIT_KILLABLE = 1 << 3, 1 << 5


def fail(code: int) -> int:
    """The verdict that makes a call fail with this `errno`."""
    return 0x00050000 | code


def install(rules: list[Rule], numbers: dict[str, int] = NUMBERS) -> int | None:
    """Filter this thread and all that it starts. Returns the descriptor on which `ASK` arrives.

    A process can have only one listener. Where another has that place, there is none, and those calls are refused.
    """
    if not _ARCHITECTURE:
        raise OSError(f"system calls cannot be filtered on {os.uname().machine}")
    if any(verdict == ASK for _, _, verdict in rules):
        for flags in (_NEW_LISTENER | _WAIT_KILLABLE, _NEW_LISTENER):  # the first needs Linux 5.19
            try:
                return _load(_program(rules, numbers), flags)
            except OSError:
                continue
    refusing = [(name, when, fail(errno.EACCES) if verdict == ASK else verdict) for name, when, verdict in rules]
    _load(_program(refusing, numbers), 0)
    return None


def _program(rules: list[Rule], numbers: dict[str, int]) -> bytes:
    absent = (_RETURN, 0, 0, fail(errno.ENOSYS))
    # The calls of 32-bit programs have other numbers, and a call newer than this file might change any file.
    steps = [(_LOAD, 0, 0, _ARCHITECTURE_AT), (_IF_EQUAL, 1, 0, _ARCHITECTURE), absent]
    steps += [(_LOAD, 0, 0, _NUMBER_AT), (_IF_ABOVE, 0, 1, _NEWEST_KNOWN), absent]
    for name, conditions, verdict in rules:
        if name not in numbers:
            continue
        block = [(_RETURN, 0, 0, verdict)]
        for position, mask, value in conditions:
            load = (_LOAD, 0, 0, _ARGUMENTS_AT + 8 * position)
            block = [load, (_AND, 0, 0, mask), (_IF_EQUAL, 0, len(block), value), *block]
        steps += [(_LOAD, 0, 0, _NUMBER_AT), (_IF_EQUAL, 0, len(block), numbers[name]), *block]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, (_RETURN, 0, 0, ALLOW)])


def _load(program: bytes, flags: int) -> int:
    steps = ctypes.create_string_buffer(program, len(program))
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    return linux.call("syscall", NUMBERS["seccomp"], _SET_FILTER, flags, header)
