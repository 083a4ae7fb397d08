"""Stands between an SDK and its agent. A script, run with the standard library alone.

It learns the command and its environment over a socket, the leash. When the leash closes, as it does
however its owner dies, or when the agent exits, it kills everything that the agent started.

With `--stdio` it keeps an MCP server for DSH. The command is then in the arguments, and the leash is stdin.
"""

import contextlib
import ctypes
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

GRACE_SECONDS = 1
TAIL_BYTES = 1500
PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


def main(address: str, arguments: list[str]) -> int:
    # The SDK may kill the process that it started, so the real work is one fork away, in its own session.
    if keeper := os.fork():
        release_stdio()
        return os.waitstatus_to_exitcode(os.waitpid(keeper, 0)[1])
    os.setsid()
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    leash = socket.socket(socket.AF_UNIX)
    try:
        leash.connect(address)
        return keep(leash, arguments)
    finally:
        shutil.rmtree(Path(address).parent, ignore_errors=True)


def keep(leash: socket.socket, arguments: list[str]) -> int:
    order = json.loads(leash.makefile("rb").readline())
    env = {name: os.environ[name] for name in order["inherit"] if name in os.environ} | order["env"]
    wakeups = watch_signals()
    try:
        command = [*order["command"], *arguments]
        agent = subprocess.Popen(command, env=env, stderr=leash.fileno(), process_group=0, preexec_fn=die_with_us)
    except (OSError, ValueError) as error:
        say(leash, f"cannot run {order['command'][0]}: {error}")
        return 127
    release_stdio()
    while agent.poll() is None:
        ready = select.select([leash.fileno(), wakeups], [], [])[0]
        if leash.fileno() in ready or signal.SIGTERM in os.read(wakeups, 512):
            break
        reap_orphans(agent.pid)
    code = end(agent)
    say(leash, ending(code))
    return code if code >= 0 else 128 - code


def keep_server(folder: Path, command: list[str]) -> int:
    """Its stderr may hold secrets, so only the end is kept: in `folder`, which is there while DSH awaits the start."""
    owner = os.getppid()
    # DSH kills what it started a second after asking it to stop, so here too the work is one fork away.
    if keeper := os.fork():
        signal.signal(signal.SIGTERM, lambda *_: os.kill(keeper, signal.SIGTERM))
        return os.waitstatus_to_exitcode(os.waitpid(keeper, 0)[1])
    os.setsid()
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    wakeups = watch_signals()
    try:
        server = subprocess.Popen(command, stderr=subprocess.PIPE, process_group=0, preexec_fn=die_with_us)
    except (OSError, ValueError) as error:
        leave(folder, f"cannot run {command[0]}: {error}".encode(errors="replace"))
        return 127
    assert server.stderr
    os.set_blocking(stderr := server.stderr.fileno(), False)
    words = follow(server, stderr, wakeups) + (read_some(stderr) or b"")
    if len(words) > TAIL_BYTES:  # a whole line goes, since half a secret could not be recognised
        words = words[-TAIL_BYTES:].partition(b"\n")[2]
    leave(folder, words if server.poll() is None else words.strip() + f"\n{ending(server.returncode)}".encode())
    code = end(server)
    try:
        os.kill(owner, 0)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
    return code if code >= 0 else 128 - code


def leave(folder: Path, words: bytes) -> None:
    with contextlib.suppress(OSError):
        (folder / "last-words").write_bytes(words)


def follow(server: subprocess.Popen[bytes], stderr: int, wakeups: int) -> bytes:
    """The end of its stderr, once it has exited, we are told to stop, or it has ignored the end of its input."""
    poll, words, deadline = select.poll(), b"", None
    poll.register(0, getattr(select, "POLLRDHUP", select.POLLHUP))
    poll.register(stderr, select.POLLIN)
    poll.register(wakeups, select.POLLIN)
    while server.poll() is None and (deadline is None or time.monotonic() < deadline):
        for source, _ in poll.poll(None if deadline is None else 50):
            if source == 0:
                poll.unregister(0)
                deadline = time.monotonic() + GRACE_SECONDS
            elif source == wakeups:
                if signal.SIGTERM in os.read(wakeups, 512):
                    return words
                reap_orphans(server.pid)
            elif (data := read_some(stderr)) == b"":
                poll.unregister(stderr)
            else:
                words = (words + (data or b""))[-2 * TAIL_BYTES :]
    return words


def read_some(descriptor: int) -> bytes | None:
    with contextlib.suppress(BlockingIOError):
        return os.read(descriptor, 65536)
    return None


def watch_signals() -> int:
    """A descriptor from which their numbers can be read."""
    wakeups, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    return wakeups


def end(agent: subprocess.Popen[bytes]) -> int:
    """With all that it started."""
    agent.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        agent.wait(GRACE_SECONDS)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(agent.pid, signal.SIGKILL)
    agent.kill()
    code = agent.wait()
    kill_orphans()
    return code


def ending(code: int) -> str:
    return f"killed by signal {-code}" if code < 0 else f"exit code {code}"


def die_with_us() -> None:
    """For when the keeper itself is killed."""
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def reap_orphans(agent: int) -> None:
    for pid in children():
        if pid != agent:
            os.waitpid(pid, os.WNOHANG)


def kill_orphans() -> None:
    """Each death hands us the next generation, until there is none."""
    deadline = time.monotonic() + 10
    while (orphans := children()) and time.monotonic() < deadline:
        for pid in orphans:
            with contextlib.suppress(PermissionError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            if int((stat / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.name))
    return found


def release_stdio() -> None:
    """Leave the pipes to the agent, so that the SDK sees them close when it dies."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nothing, descriptor)


def say(leash: socket.socket, line: str) -> None:
    with contextlib.suppress(OSError):
        leash.sendall(f"\n{line}\n".encode(errors="replace"))


if __name__ == "__main__":
    if sys.argv[1] == "--stdio":
        sys.exit(keep_server(Path(sys.argv[2]), sys.argv[3:]))
    sys.exit(main(sys.argv[1], sys.argv[2:]))
