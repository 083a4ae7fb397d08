"""Reads, changes and replaces a patch file while no other writer does."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...core.errors import ConfigError, Problem
from ..atomic import locked, write_file
from .document import Patch
from .reading import read_text

_WAIT_SECONDS = 10


@contextmanager
def editing(file: Path) -> Iterator[Patch]:
    """Yields the file's patch, and writes any change in one step unless the block raises. Raises `ConfigError`."""
    try:
        with locked(file.parent), _dsh_locked(file.parent):
            patch = Patch(before := read_text(file), file)
            yield patch
            if patch.text == before:
                return
            if file.exists() and not os.access(file, os.W_OK):
                raise ConfigError([Problem("is read-only: make it writable", file=str(file))])
            if read_text(file) != before:  # a text editor takes no lock
                raise ConfigError([Problem("changed while it was being saved: try again", file=str(file))])
            write_file(file, patch.text)
    except OSError as error:
        raise ConfigError([Problem(f"cannot be saved: {error.strerror}", file=str(file))]) from None


@contextmanager
def _dsh_locked(folder: Path) -> Iterator[None]:
    """Takes the lock under which DSH saves its own settings to the same file. It holds the writer's process id."""
    lock, ticket = folder / "package.json.lock", folder / ".lock-ticket"
    deadline = time.monotonic() + _WAIT_SECONDS
    # A link appears whole. DSH would wait for ever on a lock that a kill had left empty.
    ticket.unlink(missing_ok=True)
    ticket.write_text(f"{os.getpid()}\n")
    try:
        while not _take(lock, ticket):
            if time.monotonic() > deadline:
                message = "another program is changing this profile: try again, or remove this file if none is"
                raise ConfigError([Problem(message, file=str(lock))])
            time.sleep(0.02)
    finally:
        ticket.unlink()
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def _take(lock: Path, ticket: Path) -> bool:
    with suppress(FileExistsError):
        lock.hardlink_to(ticket)
        return True
    try:
        os.kill(int(lock.read_text()), 0)
    except ProcessLookupError:
        lock.unlink(missing_ok=True)
    except (ValueError, OverflowError, FileNotFoundError, PermissionError):
        pass
    return False
