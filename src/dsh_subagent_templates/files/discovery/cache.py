"""Parsed files, shared between scans for as long as some scan holds them."""

import hashlib
import os
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from ...core import limits
from .watch import Stamp

T = TypeVar("T")


@dataclass(frozen=True)
class Loaded(Generic[T]):
    """One file as last read. `stamp` is None if the file was so new that it could change and keep its stamp."""

    value: T
    stamp: Stamp | None
    digest: bytes


class FileCache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._files: WeakValueDictionary[Hashable, Loaded[Any]] = WeakValueDictionary()

    def load(self, path: str, stamp: Stamp, terms: Hashable, parse: Callable[[bytes], T]) -> Loaded[T]:
        """Parses the file unless it is cached. `terms` is all that `parse` depends on, besides the file."""
        with self._lock:
            known = self._files.get((path, terms))
        if known and known.stamp == stamp:
            return known
        content = read_bytes(path)
        digest = hashlib.blake2b(content).digest()
        value = known.value if known and known.digest == digest else parse(content)
        loaded = Loaded(value, stamp if stamp.settled else None, digest)
        with self._lock:
            self._files[path, terms] = loaded
        return loaded


def read_bytes(path: str, most: int = limits.TEMPLATE_FILE_BYTES) -> bytes:
    # Without blocking and with a bound, in case the file was swapped or has grown since its stamp.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        return file.read(most) or b""
