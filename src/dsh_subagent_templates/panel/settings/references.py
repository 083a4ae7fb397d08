"""Who names each pool, backend and server."""

from collections.abc import Iterable, Iterator
from typing import Any

from ...core.config.keys import Key, keys_of
from ...core.config.models import Config
from ...core.config.problems import problem
from ...core.errors import Problem

Users = dict[str, dict[str, list[str]]]
"""The users of each entry, by the row's key and then by the entry's name."""

_ROW_KEYS = {key.name: key for key in keys_of(Config)}
_NAMED = 3


def users_in_row(config: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Every use of an entry in the row, as the row's key, the entry's name and its user."""
    for name, key in _ROW_KEYS.items():
        value = config.get(name)
        items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        for at, item in items:
            user = item.get("name") or item.get("id") if isinstance(at, int) and isinstance(item, dict) else at
            yield from ((source, named, str(user)) for source, named in _names(key.item, item))


def users_in_file(template: dict[str, Any], file: str) -> Iterator[tuple[str, str, str]]:
    return ((source, named, file) for source, named in _names(_ROW_KEYS["templates"].item, template))


def gathered(uses: Iterable[tuple[str, str, str]]) -> Users:
    users: Users = {}
    for source, named, user in uses:
        users.setdefault(source, {}).setdefault(named, []).append(user)
    return users


def orphans(stored: dict[str, Any], draft: dict[str, Any], users: Users) -> Iterator[Problem]:
    """The entries that the draft removes or renames though something still names them."""
    for source, names in users.items():
        for name, who in names.items():
            if _has(stored, source, name) and not _has(draft, source, name):
                yield problem(
                    "still-used", (source,), name=name, users=", ".join(who[:_NAMED]) + "…" * (len(who) > _NAMED)
                )


def _has(config: dict[str, Any], source: str, name: str) -> bool:
    return isinstance(config.get(source), dict) and name in config[source]


def _names(key: Key | None, value: Any) -> Iterator[tuple[str, str]]:
    if key is None:
        return
    if isinstance(value, str) and key.about.source and key.about.source in _ROW_KEYS:
        yield key.about.source, value
    elif isinstance(value, list):
        for item in value:
            yield from _names(key.item, item)
    elif isinstance(value, dict):
        for member in key.members:
            yield from _names(member, value.get(member.name))
