"""Holds a command without namespaces: Landlock for its files, a filter for what Landlock leaves open, and a keeper."""

import os
import select
import signal
import socket
import struct
from contextlib import suppress

from . import gaps, landlock, linux, seccomp, supervisor
from .rules import KEPT_CAPABILITIES, Rules
from .tree import GRACE_SECONDS, Tree, exit_code, stand_in_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .hidden import Found

_SHARED_MEMORY = "/dev/shm"
_CAPABILITIES_VERSION = 0x20080522


def run(abi: int, rules: Rules) -> int:
    """Run the command to its end, and return its exit code."""
    if apart := rules.needing_mounts():
        raise OSError(
            f"Landlock cannot protect {apart[0]}, which lies in a writable folder, so no command can run. "
            "The user can move it away, or install bubblewrap."
        )
    if rules.view and rules.view.layers:  # made while bubblewrap still worked here
        rules.view.caches = {}
    linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
    _give_up_privileges()
    env = rules.environment()
    env |= rules.variables(env)
    if rules.is_open:
        if found := _unreadable(rules):
            landlock.restrict_reading(abi, found, [], [])
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would inherit that
            signal.signal(number, signal.SIG_DFL)
        os.execvpe(rules.command[0], rules.command, env)
    # On a terminal the command stays in the foreground group, and the keys that signal that group are meant for it.
    if on_terminal := os.isatty(0):
        for number in (signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, lambda *_: None)
    front = os.getpid()
    if keeper := os.fork():
        return stand_in_for(keeper)
    tree = Tree()
    linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != front:
        return 1
    if own_temp := _make_temp(env) if rules.needs_temp and not rules.own else None:
        env["TMPDIR"] = own_temp
    try:
        writable = [*rules.writable, *filter(None, [own_temp, _shared_memory()])]
        return exit_code(_keep(tree, abi, rules, env, writable, on_terminal))
    finally:
        if own_temp:
            _remove(own_temp)


def _keep(tree: Tree, abi: int, rules: Rules, env: dict[str, str], writable: list[str], on_terminal: bool) -> int:
    ours, theirs = socket.socketpair()
    watched = rules.watched()
    found = _unreadable(rules) or (rules.found if watched else None)

    def confine() -> None:
        landlock.restrict(abi, writable, shut_tmp=rules.needs_temp, found=found, watched=watched)
        if (listener := seccomp.install(gaps.rules(abi))) is not None:
            socket.send_fds(theirs, [b"."], [listener])

    # The keeper leaves the group that DSH kills. A command on a terminal has to stay behind in that session.
    if not on_terminal:
        os.setsid()
    failure = tree.start(rules.command, env, confine, own_group=not on_terminal)
    if on_terminal:
        os.setsid()
    try:
        if failure:
            raise OSError(failure)
        theirs.close()
        _supervise(tree, socket.recv_fds(ours, 1, 1)[1], writable)
    finally:
        status = tree.end(GRACE_SECONDS / 2)  # sooner than a keeper around this one would kill it
    return status


def _unreadable(rules: Rules) -> "Found | None":
    """The hidden files, and the parent's copy of the code apart from the packages that are installed in it."""
    found, view = rules.found, rules.view
    if view and (code := view.parents_code()):
        from .hidden import Found

        found = found or Found({})
        installed = (f"{top}/{path}" for top in view.parents for path in view.dependencies)
        marks = dict.fromkeys(code, True) | {path: found.hides(path) for path in installed}
        found = Found(marks | found.marks, found.inodes)
    return found if found and found.marks else None


def _supervise(tree: Tree, listeners: list[int], writable: list[str]) -> None:
    sources = dict.fromkeys(listeners, select.POLLIN)
    while tree.running:
        for listener, events in tree.wait(sources).items():
            if events & select.POLLIN:
                supervisor.answer(listener, writable)
            else:
                del sources[listener]


def _give_up_privileges() -> None:
    """For the keeper too, since it acts on the command's behalf."""
    linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
    with open("/proc/self/status", "rb") as status:
        held = next(int(line.split()[1], 16) for line in status if line.startswith(b"CapEff:"))
    if held:
        kept = held & sum(1 << bit for bit in KEPT_CAPABILITIES.values())
        linux.call("capset", struct.pack("Ii", _CAPABILITIES_VERSION, 0), struct.pack("6I", kept, kept, 0, 0, 0, 0))


def _shared_memory() -> str | None:
    """Semaphores need this folder, as in Python's `multiprocessing`. It stays shut if the user keeps folders there."""
    with suppress(OSError), os.scandir(_SHARED_MEMORY) as entries:
        if not any(it.is_dir(follow_symlinks=False) and it.stat().st_uid == os.getuid() for it in entries):
            return os.path.realpath(_SHARED_MEMORY)
    return None


def _make_temp(env: dict[str, str]) -> str:
    """A folder of the command's own, since `/tmp` itself may hold the parent's files, or DSH's home."""
    base = env.get("TMPDIR", "")
    if not (os.path.isabs(base) and os.access(base, os.W_OK)):
        base = "/tmp"
    folder = os.path.join(os.path.realpath(base), f"dsh-{os.urandom(6).hex()}")
    os.mkdir(folder, 0o700)
    return folder


def _remove(folder: str) -> None:
    try:
        os.rmdir(folder)
    except OSError:
        import shutil

        with suppress(OSError):  # the command may have left folders that cannot be written, as Go does
            os.chmod(folder, 0o700)
            for parent, names, _ in os.walk(folder):
                for path in (os.path.join(parent, name) for name in names):
                    if not os.path.islink(path):
                        os.chmod(path, 0o700)
        shutil.rmtree(folder, ignore_errors=True)
