"""Landlock: the kernel refuses to create, write, move or remove a file outside the folders that it is given."""

import os
import stat
import struct
from contextlib import suppress

from . import linux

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
_RIGHTS_BY_ABI = {1: _WRITE_FILE | _REMOVE_AND_MAKE, 2: _REFER, TRUNCATE_ABI: _TRUNCATE, 5: _IOCTL_DEVICE}
_FILE_RIGHTS = _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEVICE | _CONNECT
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")


def abi() -> int:
    """The version of Landlock in this kernel, or 0 if it is absent or switched off."""
    try:
        return linux.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict(version: int, writable: list[str], *, shut_tmp: bool, hidden: list[str], shown: list[str]) -> None:
    """Hold this process and its descendants for good. They also cannot trace, or from ABI 6 signal, any other.

    `shut_tmp` keeps them from the sockets of other programs in `/tmp`, such as that of tmux, where the ABI allows.
    They can read no file beneath a path of `hidden`, unless it is also beneath one of `shown`.
    """
    handled = sum(rights for since, rights in _RIGHTS_BY_ABI.items() if since <= version)
    if shut_tmp and version >= SOCKETS_ABI:
        handled |= _CONNECT
    if hidden:
        handled |= _READ_FILE
    attributes = struct.pack("QQQ", handled, 0, _SCOPE_SIGNAL if version >= SIGNALS_ABI else 0)
    ruleset = linux.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for path in writable:
        _grant(ruleset, path, handled & ~_MAKE_DEVICE)
    for entry in os.scandir("/") if handled & _CONNECT else ():
        if entry.name != "tmp" and entry.is_dir(follow_symlinks=False):
            with suppress(OSError):  # a mount that is broken, or is not ours to look at
                _grant(ruleset, entry.path, _CONNECT)
    for path in (*_all_but(hidden), *shown) if hidden else ():
        with suppress(OSError):  # it is gone, or is not ours to look at
            _grant(ruleset, path, _READ_FILE)
    for name in _DEVICES:
        if os.path.exists(device := f"/dev/{name}"):
            _grant(ruleset, device, handled & _FILE_RIGHTS)
    linux.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _all_but(hidden: list[str]) -> list[str]:
    """Landlock can only grant, so a path is hidden by granting all that lies beside it and beside each folder above."""
    above = {path[:end] or "/" for path in hidden for end, letter in enumerate(path) if letter == "/"}
    closed, found = {*above, *hidden}, []
    for folder in above:
        with suppress(OSError), os.scandir(folder) as entries:
            found += [it.path for it in entries if it.path not in closed and not it.is_symlink()]
    return found


def _grant(ruleset: int, path: str, rights: int) -> None:
    place = os.open(path, os.O_PATH)
    if not stat.S_ISDIR(os.fstat(place).st_mode):
        rights &= _FILE_RIGHTS
    linux.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
    os.close(place)
