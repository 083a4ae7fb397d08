"""Changes the mode, owner, times, extended attributes or length of a file for a command, if it may write the file.

The keeper makes the change itself, on the very file that it checked. If it only let the call go on, the command
could swap the path in between.
"""

import errno
import os
import struct

from . import linux
from .rules import beneath

_AT_CWD, _AT_NO_FOLLOW, _AT_EMPTY_PATH = -100, 0x100, 0x1000
_LONGEST_PATH, _LONGEST_VALUE = 4096, 65536

CALLS = {
    "chmod": ("mode", "path"),
    "fchmod": ("mode", "descriptor"),
    "fchmodat": ("mode", "at"),
    "fchmodat2": ("mode", "at"),
    "chown": ("owner", "path"),
    "lchown": ("owner", "link"),
    "fchown": ("owner", "descriptor"),
    "fchownat": ("owner", "at"),
    "utime": ("seconds", "path"),
    "utimes": ("microseconds", "path"),
    "futimesat": ("microseconds", "at"),
    "utimensat": ("nanoseconds", "at"),
    "setxattr": ("set", "path"),
    "lsetxattr": ("set", "link"),
    "fsetxattr": ("set", "descriptor"),
    "removexattr": ("remove", "path"),
    "lremovexattr": ("remove", "link"),
    "fremovexattr": ("remove", "descriptor"),
    "truncate": ("length", "path"),
}
"""What each call changes, and how its first arguments name the file."""
_FLAGS_POSITION = {"fchmodat2": 3, "fchownat": 4, "utimensat": 3}


class Caller:
    """The thread that waits for our answer."""

    def __init__(self, thread: int, memory: int) -> None:
        self.folder = b"/proc/%d" % thread
        self._memory = memory

    def read(self, address: int, size: int) -> bytes:
        if len(data := self._up_to(address, size)) < size:
            raise _error(errno.EFAULT)
        return data

    def text(self, address: int) -> bytes:
        text, end, _ = self._up_to(address, _LONGEST_PATH).partition(b"\0")
        if not end:
            raise _error(errno.ENAMETOOLONG if len(text) == _LONGEST_PATH else errno.EFAULT)
        return text

    def _up_to(self, address: int, size: int) -> bytes:
        try:
            return os.pread(self._memory, size, address & (1 << 56) - 1)  # ARM64 may tag the top byte
        except OSError:
            raise _error(errno.EFAULT) from None


def change(caller: Caller, call: str, arguments: list[int], writable: list[str]) -> None:
    """Carry out `call`, or raise the `OSError` that the caller is to get."""
    what, naming = CALLS[call]
    flags = arguments[_FLAGS_POSITION[call]] if call in _FLAGS_POSITION else _AT_NO_FOLLOW * (naming == "link")
    if naming == "descriptor" or (naming == "at" and not arguments[1] and what.endswith("seconds")):
        target = _open(caller, signed(arguments[0]), b"", _AT_EMPTY_PATH)
    elif naming == "at":
        target = _open(caller, signed(arguments[0]), caller.text(arguments[1]), flags)
    else:
        target = _open(caller, _AT_CWD, caller.text(arguments[0]), flags)
    try:
        handle = f"/proc/self/fd/{target}"
        path, found = os.readlink(handle), os.fstat(target)
        if path == os.devnull and what.endswith("seconds"):  # scripts `touch` a log that is switched off
            return
        # A file with no name is nobody else's. The second look catches a path that is true only in another namespace.
        if found.st_nlink and not (beneath(path, writable) and _is_at(path, found, writable)):
            raise _error(errno.EACCES)
        _apply(caller, what, handle, arguments[2 if naming == "at" else 1 :])
    finally:
        os.close(target)


def signed(argument: int) -> int:
    """A register that holds a C `int`."""
    return (argument + (1 << 31) & 0xFFFFFFFF) - (1 << 31)


def _is_at(path: str, found: os.stat_result, writable: list[str]) -> bool:
    again = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        return os.path.samestat(os.fstat(again), found) and beneath(os.readlink(f"/proc/self/fd/{again}"), writable)
    finally:
        os.close(again)


def _open(caller: Caller, start: int, path: bytes, flags: int) -> int:
    """The file that the caller means by `path`, seen from its descriptor `start`."""
    if not path and not flags & _AT_EMPTY_PATH:
        raise _error(errno.ENOENT)
    for own, theirs in ((b"/proc/self/", b"/"), (b"/proc/thread-self/", b"/"), (b"/dev/fd/", b"/fd/")):
        if path.startswith(own):
            path = caller.folder + theirs + path.removeprefix(own)
    how = os.O_PATH | (os.O_NOFOLLOW if flags & _AT_NO_FOLLOW else 0)
    if path.startswith(b"/"):
        return os.open(path, how)
    try:
        base = os.open(caller.folder + (b"/cwd" if start == _AT_CWD else b"/fd/%d" % start), os.O_PATH)
    except FileNotFoundError:
        raise _error(errno.EBADF) from None
    if not path:
        return base
    try:
        return os.open(path, how, dir_fd=base)
    finally:
        os.close(base)


def _apply(caller: Caller, what: str, handle: str, values: list[int]) -> None:
    if what == "mode":
        os.chmod(handle, values[0] & 0o7777)
    elif what == "owner":
        linux.call("chown", handle.encode(), signed(values[0]), signed(values[1]))
    elif what == "length":
        linux.call("truncate", handle.encode(), values[0])
    elif what == "remove":
        os.removexattr(handle, caller.text(values[0]))
    elif what == "set":
        if values[2] > _LONGEST_VALUE:
            raise _error(errno.E2BIG)
        os.setxattr(handle, caller.text(values[0]), caller.read(values[1], values[2]), signed(values[3]))
    else:
        linux.call("utimensat", _AT_CWD, handle.encode(), _times(caller, what, values[0]) if values[0] else None, 0)


def _times(caller: Caller, unit: str, address: int) -> bytes:
    """The times of access and of change, as `utimensat` takes them."""
    if unit == "nanoseconds":
        return caller.read(address, 32)
    if unit == "seconds":
        accessed, changed = struct.unpack("2q", caller.read(address, 16))
        return struct.pack("4q", accessed, 0, changed, 0)
    accessed, accessed_part, changed, changed_part = struct.unpack("4q", caller.read(address, 32))
    if not (0 <= accessed_part < 10**6 and 0 <= changed_part < 10**6):
        raise _error(errno.EINVAL)
    return struct.pack("4q", accessed, accessed_part * 1000, changed, changed_part * 1000)


def _error(code: int) -> OSError:
    return OSError(code, os.strerror(code))
