"""Who names each pool, backend, server and template."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from ...core.config.keys import Key, keys_of
from ...core.config.merging import template_ids
from ...core.config.models import Config
from ...core.config.problems import problem
from ...core.errors import Problem

Use = tuple[str, str, str]
"""The row's key, the name of an entry of that key, and who names the entry."""
Users = dict[str, dict[str, list[str]]]
"""The users of each entry, by the row's key and then by the entry's name."""

_ROW_KEYS = {key.name: key for key in keys_of(Config)}
_NAMED = 3


def users_in_row(config: dict[str, Any]) -> Iterator[Use]:
    for name, key in _ROW_KEYS.items():
        value = config.get(name)
        items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        for at, item in items:
            user = item.get("name") or item.get("id") if isinstance(at, int) and isinstance(item, dict) else at
            yield from ((source, named, str(user)) for source, named in _names(key.item, item))


def users_in_file(template: dict[str, Any], file: str) -> Iterator[Use]:
    return ((source, named, file) for source, named in _names(_ROW_KEYS["templates"].item, template))


def gathered(uses: Iterable[Use]) -> Users:
    users: Users = {}
    for source, named, user in dict.fromkeys(uses):
        users.setdefault(source, {}).setdefault(named, []).append(user)
    return users


def removed(stored: dict[str, Any], draft: dict[str, Any]) -> set[tuple[str, str]]:
    """The entries that the draft removes or renames, each as the row's key and the entry's name."""
    return {(source, name) for source in _ROW_KEYS for name in entries(stored, source) - entries(draft, source)}


def orphans(
    stored: dict[str, Any], draft: dict[str, Any], users: Users, file_ids: Collection[str]
) -> Iterator[Problem]:
    """The entries that the draft removes or renames though something still names them."""
    for source, name in sorted(removed(stored, draft)):
        if (who := users.get(source, {}).get(name)) and not (source == "templates" and name in file_ids):
            yield problem("still-used", (source,), name=name, users=", ".join(who[:_NAMED]) + "…" * (len(who) > _NAMED))


def entries(config: dict[str, Any], source: str) -> set[str]:
    """The names of the entries of one of the row's keys."""
    if source == "templates":
        return template_ids(config)
    return {*config[source]} if _ROW_KEYS[source].kind == "map" and isinstance(config.get(source), dict) else set()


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
