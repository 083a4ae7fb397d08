"""The input of `map`, read a few items at a time on the caller's own thread."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Set, Sized
from dataclasses import dataclass
from typing import Any

from ..core.errors import CallError
from ..core.wording import quote


@dataclass(frozen=True)
class Item:
    key: Any
    label: str
    """The key as text, which is all that a later process can know it by."""
    prompt: object


class BatchInput:
    def __init__(self, prompts: Mapping[Any, str] | Iterable[Any], *, durable: bool) -> None:
        if isinstance(prompts, str | bytes) or not isinstance(prompts, Iterable):
            raise CallError(
                f"`prompts` must be a mapping of keys to prompts, or a plain iterable, not a {type(prompts).__name__}. "
                "For one prompt, use `spawn`."
            )
        if durable and isinstance(prompts, set | frozenset) and not _are_pairs(prompts):
            raise CallError("A set has another order in each process, so this run could not be resumed: sort it.")
        self.size = len(prompts) if isinstance(prompts, Sized) else None
        self._rest = _in_turn(prompts)
        self._error: Exception | None = None
        # With no path, SQLite spills to a file that it has already unlinked, so memory stays flat.
        self._seen = sqlite3.connect("", check_same_thread=False)
        self._seen.executescript("PRAGMA cache_size = -256; CREATE TABLE seen (label BLOB PRIMARY KEY) WITHOUT ROWID")

    def take(self, most: int) -> list[Item]:
        """An error ends the input, and is kept for `finish`, so that no answer in flight is lost to it."""
        items: list[Item] = []
        try:
            while not self._error and len(items) < most and (found := next(self._rest, None)):
                items.append(self._item(*found))
        except Exception as error:
            self._error = error
        return items

    def finish(self) -> None:
        if self._error:
            raise self._error

    def close(self) -> None:
        self._seen.close()

    def _item(self, position: int, given: object) -> Item:
        key, prompt = given if isinstance(given, tuple | list) and len(given) == 2 else (position, given)
        if (label := str(key)) == object.__repr__(key):
            raise CallError(f"The key of item {position} has no text of its own: use a string, a number or a path.")
        try:
            self._seen.execute("INSERT INTO seen VALUES (?)", [label.encode(errors="surrogatepass")])
        except sqlite3.IntegrityError:
            raise CallError(
                f"The key {quote(label[:200])} is repeated at item {position}, where the batch ended. "
                "Give each item a key of its own, or pass only the prompts."
            ) from None
        return Item(key, label, prompt)


def _in_turn(prompts: Iterable[Any]) -> Iterator[tuple[int, object]]:
    """A generator, so that even `iter` is called on the thread that reads."""
    yield from enumerate(prompts.items() if isinstance(prompts, Mapping) else prompts)


def _are_pairs(items: Set[object]) -> bool:
    return all(isinstance(item, tuple) for item in items)
