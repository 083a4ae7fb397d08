"""Landlock: the kernel refuses to read, create, write, move or remove a file outside the folders that it is given."""

import os
import stat
import struct
from contextlib import suppress

from . import linux

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .hidden import Found

MOVING_ABI = 2
TRUNCATE_ABI = 3
SIGNALS_ABI = 6
SOCKETS_ABI = 9

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_SCOPE_SIGNAL = 1 << 1

_WRITE_FILE, _READ_FILE = 1 << 1, 1 << 2
_REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))
_MAKE_DEVICE = 1 << 6 | 1 << 11
_REFER, _TRUNCATE, _IOCTL_DEVICE = 1 << 13, 1 << 14, 1 << 15
_CONNECT = 1 << 16
_RIGHTS_BY_ABI = {1: _WRITE_FILE | _REMOVE_AND_MAKE, MOVING_ABI: _REFER, TRUNCATE_ABI: _TRUNCATE, 5: _IOCTL_DEVICE}
_FILE_RIGHTS = _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEVICE | _CONNECT
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")


def abi() -> int:
    """The version of Landlock in this kernel, or 0 if it is absent or switched off."""
    try:
        return linux.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict(version: int, writable: list[str], *, shut_tmp: bool, found: "Found | None", watched: list[str]) -> None:
    """Hold this process and its descendants for good. They also cannot trace, or from ABI 6 signal, any other.

    `shut_tmp` keeps them from the sockets of other programs in `/tmp`, such as that of tmux, where the ABI allows.
    They can read no file that `found` hides, and no later entry of a `watched` folder, unless it is in a writable one.
    """
    handled = sum(rights for since, rights in _RIGHTS_BY_ABI.items() if since <= version)
    if shut_tmp and version >= SOCKETS_ABI:
        handled |= _CONNECT
    if found:
        handled |= _READ_FILE
    attributes = struct.pack("QQQ", handled, 0, _SCOPE_SIGNAL if version >= SIGNALS_ABI else 0)
    ruleset = linux.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for path in writable:
        _grant(ruleset, path, handled & ~_MAKE_DEVICE)
    for entry in os.scandir("/") if handled & _CONNECT else ():
        if entry.name != "tmp" and entry.is_dir(follow_symlinks=False):
            with suppress(OSError):  # a mount that is broken, or is not ours to look at
                _grant(ruleset, entry.path, _CONNECT)
    if found:
        _grant_reading(ruleset, found, watched)
    for name in _DEVICES:
        if os.path.exists(device := f"/dev/{name}"):
            _grant(ruleset, device, handled & _FILE_RIGHTS)
    linux.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def restrict_reading(version: int, found: "Found", watched: list[str], own: list[str]) -> None:
    """Keep this process and its descendants from the hidden files and from tracing others, and from nothing else.

    They can read all in the folders of `own`, and no later entry of any other that is `watched`.
    """
    moving = _REFER if version >= MOVING_ABI else 0  # any ruleset forbids this unless it is granted
    attributes = struct.pack("Q", _READ_FILE | moving)
    ruleset = linux.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    if moving:
        _grant(ruleset, "/", moving)
    for path in own:
        _grant(ruleset, path, _READ_FILE)
    _grant_reading(ruleset, found, watched)
    linux.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _grant_reading(ruleset: int, found: "Found", watched: list[str]) -> None:
    """Landlock can only grant, so a path is hidden by granting all that lies beside it and beside each folder above."""
    shut = [*found.hidden, *(f"{folder}/" for folder in watched if folder != "/")]
    above = {path[:end] or "/" for path in shut for end, letter in enumerate(path) if letter == "/"}
    # A grant belongs to the file and not to its name, so another name of a hidden file must get none.
    numbers = {number for _, number in found.inodes}
    paths = [path for path in ("/", *found.shown) if not os.path.islink(path)]
    for folder in (folder for folder in above if not found.hides(folder)):
        with suppress(OSError), os.scandir(folder) as entries:
            paths += [it.path for it in entries if not it.is_symlink() and (it.is_dir() or it.inode() not in numbers)]
    for path in paths:
        if path not in above and not found.hides(path):
            with suppress(OSError):  # it is gone, or is not ours to look at
                _grant(ruleset, path, _READ_FILE)


def _grant(ruleset: int, path: str, rights: int) -> None:
    place = os.open(path, os.O_PATH)
    if not stat.S_ISDIR(os.fstat(place).st_mode):
        rights &= _FILE_RIGHTS
    linux.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
    os.close(place)
