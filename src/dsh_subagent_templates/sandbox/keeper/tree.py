"""Runs a command, and ends it together with all that it started."""

import os
import select
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from . import linux

GRACE_SECONDS = 1.0
_KILL_SECONDS = 10


def kill_tree(leader: int, adopter: int | None = None) -> None:
    """Kill the process group of `leader` and, on Linux, its descendants in any group.

    A process whose parent has died is nobody's descendant, unless a keeper has adopted it: name that as `adopter`.
    """
    for target in (-leader, *descendants(adopter or leader)):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(target, signal.SIGKILL)


def descendants(ancestor: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, (parent, _) in process_table().items():
        children.setdefault(parent, []).append(pid)
    found = children.pop(ancestor, [])
    for pid in found:
        found.extend(children.pop(pid, []))
    return found


def process_table() -> dict[int, tuple[int, int]]:
    """The parent and the group of every process. Empty where there is no `/proc`."""
    names = os.listdir("/proc") if os.path.isdir("/proc") else []
    return {int(name): found for name in names if name.isdigit() and (found := parent_and_group(int(name)))}


def parent_and_group(pid: int) -> tuple[int, int] | None:
    with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as stat:
        fields = stat.read().rpartition(b")")[2].split()
        return int(fields[1]), int(fields[2])
    return None


class Tree:
    """Makes this process the keeper of one command: the parent of whatever that command leaves behind."""

    def __init__(self) -> None:
        self.pid = 0
        self.status: int | None = None
        """The command's exit status once it has ended. Negative for a signal."""
        self.told_to_stop = False
        linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)
        self._signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, lambda *_: None)

    @property
    def running(self) -> bool:
        return self.status is None and not self.told_to_stop

    def start(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        prepare: Callable[[], object] = lambda: None,
        *,
        own_group: bool = True,
    ) -> str | None:
        """Returns why the command could not be started, if so. `prepare` runs in the command's process first."""
        failure, report = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                if own_group:
                    os.setpgid(0, 0)
                linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
                for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTERM):  # Python ignores the first two
                    signal.signal(number, signal.SIG_DFL)
                prepare()
                os.execvpe(command[0], list(command), env)
            except Exception as error:
                os.write(
                    report, f"cannot run {command[0]}: {getattr(error, 'strerror', error)}".encode(errors="replace")
                )
            finally:
                os._exit(127)
        os.close(report)
        with open(failure, "rb") as source:
            return source.read().decode() or None

    def wait(self, sources: Mapping[int, int], seconds: float | None = None) -> dict[int, int]:
        """Wait for a signal, a death, or one of the `poll` events of `sources`. Returns the events that came."""
        poll = select.poll()
        for descriptor, events in {**sources, self._signals: select.POLLIN}.items():
            poll.register(descriptor, events)
        ready = dict(poll.poll(None if seconds is None else max(0, seconds) * 1000))
        if ready.pop(self._signals, None):
            self.told_to_stop |= signal.SIGTERM in os.read(self._signals, 512)
            self._reap()
        return ready

    def end(self, grace: float = GRACE_SECONDS) -> int:
        """Ask the command to stop, kill all that is left after `grace` seconds, and return the command's status."""
        deadline = time.monotonic() + grace
        if self.status is None:
            with suppress(PermissionError):
                os.kill(self.pid, signal.SIGTERM)
        while self.status is None and time.monotonic() < deadline:
            self.wait({}, deadline - time.monotonic())
        if sys.platform != "linux":  # nothing was adopted there, so the group may live on with no child of ours
            kill_tree(self.pid)
        deadline = time.monotonic() + _KILL_SECONDS
        while self._reap() and time.monotonic() < deadline:
            kill_tree(self.pid, adopter=os.getpid())
            self.wait({}, 0.05)
        return -signal.SIGKILL if self.status is None else self.status

    def _reap(self) -> bool:
        """Collect the children that have died, and say whether any is left."""
        try:
            while (died := os.waitpid(-1, os.WNOHANG))[0]:
                if died[0] == self.pid and self.status is None:
                    self.status = os.waitstatus_to_exitcode(died[1])
        except ChildProcessError:
            return False
        return True


def stand_in_for(keeper: int) -> int:
    """Wait for the forked `keeper`, pass SIGTERM on to it, and return its exit code.

    Whoever started this process may kill it, so the keeper that has to clean up is one fork away.
    """
    signal.signal(signal.SIGTERM, lambda *_: os.kill(keeper, signal.SIGTERM))
    release_stdio()
    status = os.waitpid(keeper, 0)[1]
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    return exit_code(os.waitstatus_to_exitcode(status))


def release_stdio() -> None:
    """Leave the pipes to the command, so that their other ends close when it dies."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nothing, descriptor)


def exit_code(status: int) -> int:
    return status if status >= 0 else 128 - status


def ending(status: int) -> str:
    return f"killed by signal {-status}" if status < 0 else f"exit code {status}"
