"""A list of the only tools that an agent may use, as most formats have it."""

import re
from collections.abc import Callable

from . import equipment
from .abilities import Ability
from .draft import Draft, quoted

_RULE = re.compile(r"(?P<name>[\w*:.@/-]++)(?:\s*+(?P<scope>\((?:[^()]++|\([^()]*+\))*+\)))?")
_SEPARATORS = re.compile(r"[\s,;，、]*")
_MAX_RULES = 500


def allow(draft: Draft, key: str, ability_of: Callable[[str], Ability | None], example: str) -> None:
    """Allows only the tools listed under `key`. `example` is two of the format's tools, for messages."""
    rules = rules_of(draft, key, example)
    if rules is None or ("*", "") in rules:
        return
    granted: list[str] = []
    unknown: list[str] = []
    kept = 0
    for name, scope in rules:
        ability = ability_of(name)
        if ability is None:
            unknown.append(name)
        elif scope not in ("", "(*)"):
            draft.warn(key, f"`{name}{scope}` is left out, because DSH cannot allow only part of a tool")
        else:
            granted += ability.grants
            kept += 1
    draft.allow_only(granted)
    if rules and not granted:
        listed = quoted(name + scope for name, scope in rules)
        draft.refuse(key, f"DSH has no match for {listed}: list tools such as `{example}`, or write [] for none")
        return
    if unknown:
        draft.warn(key, f"left out, because DSH has no match: {quoted(unknown)}")
    draft.note_losses(key, kept=kept, lost=len({name for name, _ in rules}) - kept)
    equipment.take_allowed_servers(draft, granted)


def rules_of(draft: Draft, key: str, example: str) -> list[tuple[str, str]] | None:
    """Each tool name with the `(scope)` after it, or None if the key is absent or wrong."""
    if key not in draft.fields:
        return None
    value = draft.fields[key]
    items = value if isinstance(value, list) else [value]
    if all(isinstance(item, str) for item in items):
        text = ",".join(items)
        rules = [(found["name"], found["scope"] or "") for found in _RULE.finditer(text)]
        if len(rules) > _MAX_RULES:
            draft.refuse(key, f"lists more than {_MAX_RULES} tools: shorten it")
            return None
        if (rules or not items) and _SEPARATORS.fullmatch(_RULE.sub("", text)):
            return list(dict.fromkeys(rules))
    draft.refuse(key, f"must list tools, such as `{example}`: do that, write [] for none, or remove the key")
    return None
