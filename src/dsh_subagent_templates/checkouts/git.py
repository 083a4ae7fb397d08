"""Runs the `git` program."""

import asyncio
import contextlib
import functools
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO

from ..core.errors import CallError
from ..sandbox import kill_tree

OLDEST = (2, 38)  # for `merge-tree --write-tree`
_SECONDS = 600
_NO_PROGRAMS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
_versions: dict[str, str] = {}


class CheckoutError(CallError):
    """A checkout cannot be made, read, merged or removed."""


class GitFailed(CheckoutError):
    def __init__(self, command: str, stderr: bytes) -> None:
        self.said = stderr.decode(errors="replace").strip()[-1000:]
        super().__init__(f"`git {command}` failed: {self.said}")


@dataclass(frozen=True)
class Git:
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    locks: tuple[int, ...] = ()
    """Git inherits these, so that a lock is not free while a Git that outlived us still writes."""
    fatal_warning: bytes | None = None
    """A command that says this has failed, whatever its status."""

    def with_env(self, **env: str | Path) -> "Git":
        return replace(self, env={**self.env, **{name: str(value) for name, value in env.items()}})

    async def run(
        self,
        *args: str | Path,
        stdin: bytes | IO[bytes] = b"",
        into: IO[bytes] | None = None,
        ok: tuple[int, ...] = (0,),
    ) -> tuple[int, bytes]:
        """Returns the status and the output. What may be as large as a file goes through `into`, not our memory."""
        try:
            process = Popen(  # noqa: ASYNC220 (asyncio starts its own on the loop too)
                [_program(), *_NO_PROGRAMS, *args],
                stdin=(PIPE if stdin else DEVNULL) if isinstance(stdin, bytes) else stdin,
                stdout=into or PIPE,
                stderr=PIPE,
                cwd=self.cwd,
                env=_environment() | dict(self.env),
                pass_fds=self.locks,
                start_new_session=True,
            )
        except OSError as error:
            raise CheckoutError(f"Git cannot be run in {self.cwd}: {error.strerror}.") from None
        given = stdin or None if isinstance(stdin, bytes) else None
        # asyncio's own subprocesses cost twice the CPU time. A shared pool would hang after a fork.
        waiter = ThreadPoolExecutor(1, "git")
        ending = asyncio.wrap_future(waiter.submit(process.communicate, given))
        waiter.shutdown(wait=False)
        try:
            async with asyncio.timeout(_SECONDS):
                stdout, stderr = await asyncio.shield(ending)
        except TimeoutError:
            raise CheckoutError(f"`git {args[0]}` did not finish within {_SECONDS} s in {self.cwd}.") from None
        finally:
            if not ending.done():
                if process.returncode is None:
                    kill_tree(process.pid)
                await asyncio.wait([ending])
        status = process.returncode
        if status not in ok or (self.fatal_warning and self.fatal_warning in stderr):
            raise GitFailed(str(args[0]), stderr)
        return status, stdout or b""

    async def text(self, *args: str | Path, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode((await self.run(*args, stdin=stdin, ok=ok))[1]).removesuffix("\n")

    async def fields(
        self, command: str, *args: str | Path, stdin: bytes = b"", ok: tuple[int, ...] = (0,)
    ) -> list[str]:
        """The output of a command that takes `-z`."""
        return (await self.text(command, "-z", *args, stdin=stdin, ok=ok)).split("\0")[:-1]

    async def resolve(self, name: str) -> str | None:
        """The id of the object with this name, if there is one."""
        return await self.text("rev-parse", "--quiet", "--verify", name, ok=(0, 1)) or None

    async def contains(self, tip: str, commit: str) -> bool:
        """Whether `commit` is in the history of `tip`. One that Git has collected is not."""
        return (await self.run("merge-base", "--is-ancestor", commit, tip, ok=(0, 1, 128)))[0] == 0


def joined(fields: Iterable[str]) -> bytes:
    """The input of a command that takes `-z`."""
    return os.fsencode("".join(f"{field}\0" for field in fields))


def printable(path: str) -> str:
    """A file's name as valid Unicode, which the name itself need not be."""
    return os.fsencode(path).decode(errors="backslashreplace")


def listed(paths: Iterable[str]) -> str:
    """The first few of these files, for a message."""
    names = sorted(paths)
    shown = ", ".join(repr(printable(path)) for path in names[:5])
    return shown + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def quoted(text: str) -> str:
    """In the form that Git reads in attribute files and lists of paths."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def is_under(path: str, folders: Iterable[str]) -> bool:
    return any(path.startswith(f"{folder}/") for folder in folders)


@contextlib.contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turns a failure of Git or of the disk into a refusal that starts with `failure`."""
    try:
        yield
    except (OSError, GitFailed) as error:
        raise CheckoutError(f"{failure}: {error}") from None


async def require_git() -> str:
    """Git's version. Raises if it is missing or too old."""
    program = _program()
    version = _versions.get(program) or (await Git(Path("/")).text("version")).removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST:
        raise CheckoutError(f"Isolated work needs Git {OLDEST[0]}.{OLDEST[1]} or later, not {version}. Upgrade Git.")
    _versions[program] = version
    return version


@functools.lru_cache(4)
def _absolute(path: str) -> str:
    """A relative entry would find programs in the child's checkout."""
    return os.pathsep.join(folder for folder in path.split(os.pathsep) if Path(folder).is_absolute())


def _search_path() -> str:
    return _absolute(os.environ.get("PATH", os.defpath))


def _program() -> str:
    return _program_on(_search_path())


@functools.lru_cache(4)
def _program_on(path: str) -> str:
    if program := shutil.which("git", path=path):
        return program
    raise CheckoutError("Isolated work needs Git, and `git` is not on PATH. Install it.")


def _environment() -> dict[str, str]:
    """Ours, less what would aim Git at another repository, as it does when we are started by a hook."""
    kept = ("GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_CEILING_DIRECTORIES")
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name.startswith(kept)}
    return env | {"PATH": _search_path(), "LC_ALL": "C", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
