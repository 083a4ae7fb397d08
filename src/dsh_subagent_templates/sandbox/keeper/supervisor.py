"""Answers the system calls that the filter of `gaps.py` asks about."""

import ctypes
import errno
import os
import struct
from contextlib import suppress

from . import attributes, linux
from .seccomp import NUMBERS
from .tree import parent_and_group, process_table

_RECEIVE, _SEND, _STILL_WAITS = 0xC0502100, 0xC0182101, 0x40082102
_REQUEST = struct.Struct("QIIiIQ6Q")
_GO_ON = 1
_NAMES = {number: name for name, number in NUMBERS.items()}


def answer(listener: int, writable: list[str]) -> None:
    """Take one call from `listener`, and settle it."""
    request = ctypes.create_string_buffer(_REQUEST.size)
    try:
        linux.call("ioctl", listener, _RECEIVE, request)
    except OSError:  # the caller was interrupted or killed meanwhile
        return
    ticket, thread, _, number, _, _, *arguments = _REQUEST.unpack(request.raw)
    call, error, flags = _NAMES[number], 0, 0
    try:
        if call in attributes.CALLS:
            with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
                linux.call("ioctl", listener, _STILL_WAITS, struct.pack("Q", ticket))  # or the id may be another's
                attributes.change(attributes.Caller(thread, memory.fileno()), call, arguments, writable)
        elif not (error := _refusal(call, thread, arguments)):
            flags = _GO_ON  # safe, since the target is in a register, which no other thread can change
    except OSError as failure:
        error = failure.errno or errno.EACCES
    with suppress(OSError):
        linux.call("ioctl", listener, _SEND, struct.pack("QqiI", ticket, 0, -error, flags))


def _refusal(call: str, thread: int, arguments: list[int]) -> int:
    """The `errno` for a call that is aimed at a process, or 0 if every target belongs to the command."""
    target = attributes.signed(arguments[0])
    if call == "prlimit64" and not arguments[2]:  # it only reads
        return 0
    if target > 0:
        targets = [target] if parent_and_group(target) else []
    elif call == "kill" and target != -1:
        group = -target or os.getpgid(thread)
        targets = [pid for pid, (_, its_group) in process_table().items() if its_group == group]
    else:
        return errno.EPERM
    if not targets:
        return errno.ESRCH
    return errno.EPERM if any(map(_is_stranger, targets)) else 0


def _is_stranger(pid: int) -> bool:
    """Whether the process is alive and does not descend from this keeper."""
    if not (found := parent_and_group(pid)):
        return False
    while found and found[0] != os.getpid():
        found = parent_and_group(found[0])
    return not found
