"""Mounts a view's layers, in a namespace that all its running commands share.

The kernel forbids two mounts of one upper folder, and a child has background jobs. So a command joins the namespace
of any other that still runs, and mounts only if there is none. The namespace ends with the last of them.
"""

import _signal  # type: ignore[import-not-found]
import fcntl
import os
from contextlib import suppress

from . import linux
from .view import View


def enter(view: View) -> list[str]:
    """Move this process to where the layers are mounted, and return their places. It must stay while they are used."""
    if not view.layers:
        return []
    here, members = os.getcwd(), f"{view.folder}/members"
    os.makedirs(members, exist_ok=True)
    lock = os.open(members, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not any(_join(members, name) for name in os.listdir(members)):
            linux.unshare_mounts()
            for number, (source, target) in enumerate(view.layers):
                _mount(source, target, view.upper(number))
        os.close(os.open(f"{members}/{_identity(os.getpid())}", os.O_CREAT | os.O_WRONLY, 0o600))
    finally:
        os.close(lock)
    os.chdir(here)
    return [target for _, target in view.layers if os.path.ismount(target)]


def leave() -> None:
    """Go on in a fork, which may take a namespace of its own. This process stays for other commands to join."""
    linux.prctl(linux.PR_SET_PDEATHSIG, _signal.SIGKILL)
    member = os.getpid()
    if fork := os.fork():
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
        os.closerange(0, max(map(int, os.listdir("/proc/self/fd"))) + 1)
        status = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
        os._exit(status if status >= 0 else 128 - status)
    linux.prctl(linux.PR_SET_PDEATHSIG, _signal.SIGKILL)
    if os.getppid() != member:
        os._exit(1)


def reserve(layer: str, path: str) -> None:
    """Puts an empty file at `path` in `layer` if nothing is there, to cover one that the user saves later."""
    *names, last = path.removeprefix(f"{layer}/").split("/")
    folders = [os.open(layer, os.O_PATH | os.O_DIRECTORY)]
    with suppress(OSError):  # a file or a link of the child's on the way covers the user's just as well
        for name in names:
            with suppress(FileExistsError):
                os.mkdir(name, dir_fd=folders[-1])
            folders.append(os.open(name, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folders[-1]))
        os.mknod(last, dir_fd=folders[-1])
    for folder in folders:
        os.close(folder)


def _identity(pid: int) -> str:
    """Differs for a later process with the same id, after a reboot too."""
    with open(f"/proc/{pid}/stat", "rb") as stat, open("/proc/sys/kernel/random/boot_id", "rb") as boot:
        return f"{pid}.{int(stat.read().rpartition(b')')[2].split()[19])}.{boot.read().decode().strip()}"


def _join(members: str, name: str) -> bool:
    """False if that member has ended."""
    pid, spaces = int(name.partition(".")[0]), []
    try:
        with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            for kind in ("user", "mnt"):
                spaces.append(os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY))
        if len(spaces) < 2 or not _is(pid, name):
            os.unlink(f"{members}/{name}")
            return False
        if not os.path.samestat(os.fstat(spaces[0]), os.stat("/proc/self/ns/user")):
            linux.call("setns", spaces[0], linux.NEW_USER)
        linux.call("setns", spaces[1], linux.NEW_MOUNTS)
        return True
    finally:
        for space in spaces:
            os.close(space)


def _is(pid: int, name: str) -> bool:
    try:
        return _identity(pid) == name
    except OSError:
        return False


def _mount(source: str, target: str, upper: str) -> None:
    """Mounts nothing if the user has removed `source`, or the child has put a link or a file on the way to `target`."""
    work = f"{os.path.dirname(upper)}/work"
    # `volatile` spares each command a flush of the whole disk, and leaves a mark that would refuse the next mount.
    with suppress(FileNotFoundError):
        os.unlink(f"{work}/work/incompat/volatile/dirty")
    for mark in ("incompat/volatile", "incompat"):
        with suppress(FileNotFoundError):
            os.rmdir(f"{work}/work/{mark}")
    folders = []
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            for path in (target, source, upper, work):
                folders.append(os.open(path, os.O_PATH | os.O_DIRECTORY))
        # By descriptor, so that nothing can be swapped after the test, and no path needs escaping.
        paths = [f"/proc/self/fd/{folder}" for folder in folders]
        if len(paths) == 4 and os.readlink(paths[0]) == target:
            options = "lowerdir={},upperdir={},workdir={},userxattr,volatile".format(*paths[1:])
            linux.call("mount", b"overlay", paths[0].encode(), b"overlay", linux.NO_SUID_OR_DEVICES, options.encode())
    finally:
        for folder in folders:
            os.close(folder)


def main(arguments: list[str]) -> int:
    """As a program, this only tries whether a process may have mounts of its own."""
    linux.unshare_mounts()
    return 0
