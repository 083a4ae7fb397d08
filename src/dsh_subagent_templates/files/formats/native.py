"""Our own format: a template's keys as front matter, and its persona as the body."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...core.config.keys import Key, keys_of
from ...core.config.models import Config, Template, is_outside
from ...core.config.problems import problem
from ...core.config.project import UNTRUSTED
from ...core.config.trust import REMEDY
from ...core.errors import Problem
from .draft import Draft, quoted
from .ids import id_from

# Other presets may reach past the sandbox: `cordis` installs plugins into DSH itself.
PROJECT_PRESETS = ("standard", "minimal", "ptc")

_TEMPLATE_KEYS = keys_of(Template)
_ROW_KEYS = {"command", "env", *(key.name for key in keys_of(Config))} - {key.name for key in _TEMPLATE_KEYS}
_WIDER_REACH = {
    "verify": "name a command",
    "setup": "name a command",
    "env": "set variables, which can name a command",
    "protect": "say which files judge the work",
    "escalate": "hand a task to other templates",
}
_FOREIGN_KEYS = {
    "tools": "write `toolFilter: {allow: [read, grep]}`",
    "disallowedTools": "write `toolFilter: {deny: [write, edit]}`",
    "permission": "write `toolFilter: {deny: [write, edit]}`",
}


def read(draft: Draft) -> None:
    fields = dict(draft.fields)
    for key in draft.fields:
        if key in _ROW_KEYS:
            draft.refuse(key, "cannot be set by a template file: move it to the plugin's configuration")
            del fields[key]
        elif key in _FOREIGN_KEYS:
            remedy = f"{_FOREIGN_KEYS[key]}, or keep the file in that tool's folder and set `importFrom`"
            draft.refuse(key, f"is a key of another tool's format: {remedy}")
            del fields[key]
        elif (
            key in ("toolFilter", "sandbox", "budget", "isolation", "verify", "skills", "hide") and fields[key] is None
        ):
            draft.refuse(key, "is empty: give it a value, or remove it")
        elif key == "mcpServers" and _defines_servers(fields[key]):
            draft.refuse(key, "a file can name a server, not define one: move it to the plugin's configuration")
            del fields[key]
    for found in decimal_points(_TEMPLATE_KEYS, draft.fields):
        draft.report(found)
    if draft.document.body:
        if fields.get("persona"):
            draft.refuse("persona", "is given twice, here and as the body of the file: keep one")
        fields["persona"] = draft.document.body
    draft.template = {"id": id_from(draft.path.stem), "name": draft.path.stem, **fields}
    if not draft.trusted:
        _refuse_wider_reach(draft)


def _defines_servers(value: object) -> bool:
    return any(isinstance(item, dict) for item in (value if isinstance(value, list) else [value]))


def decimal_points(keys: Iterable[Key], fields: Mapping[str, Any], path: tuple[str, ...] = ()) -> Iterator[Problem]:
    """Finds each decimal point in a whole number: `64.000` is 64 to YAML, and 64,000 to much of the world."""
    for key in keys:
        value = fields.get(key.name)
        if key.kind == "whole" and isinstance(value, float):
            yield problem("not-whole", (*path, key.name))
        elif isinstance(value, dict):
            yield from decimal_points(key.members, value, (*path, key.name))


def _refuse_wider_reach(draft: Draft) -> None:
    backend, preset = draft.fields.get("backend"), draft.fields.get("preset")
    reach = {key: what for key, what in _WIDER_REACH.items() if draft.fields.get(key) is not None}
    if isinstance(backend, str) and is_outside(backend.strip()):
        reach["backend"] = "start an outside agent"
    if isinstance(preset, str) and preset.strip() not in PROJECT_PRESETS:
        reach["preset"] = f"use a preset other than {quoted(PROJECT_PRESETS)}"
    for key, what in reach.items():
        draft.report(Problem(f"a project's file needs your trust to {what}: {REMEDY}", path=(key,), code=UNTRUSTED))
