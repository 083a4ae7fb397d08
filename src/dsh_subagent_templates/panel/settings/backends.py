"""What the backends of a draft can take, though the rest of the draft may be invalid."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...backends import Registry
from ...core.config.keys import Key, keys_of
from ...core.config.models import Config, Template, is_outside
from ...core.config.validation import parse
from ...core.errors import ConfigError

# Whether a backend takes these keys depends on their value or on this machine, so their fields always show.
_ALWAYS = ("backend", "sandbox", "pool", "inheritRoute")


def registry_with(name: str, entry: Any, live: Registry) -> Registry:
    """A registry with only this backend configured. Raises `ConfigError` if the entry is not valid."""
    registry = Registry()
    registry.host_providers = live.host_providers
    registry.configure(parse(Config, {"backends": {name: entry}}))
    return registry


def unsupported(config: dict[str, Any], live: Registry) -> dict[str, list[str]]:
    """The keys that each outside backend refuses. Each key is tried, so that a new key needs no code here."""
    entries = config["backends"] if isinstance(config.get("backends"), dict) else {}
    templates = config["templates"] if isinstance(config.get("templates"), list) else []
    used = {str(it["backend"]) for it in templates if isinstance(it, dict) and it.get("backend")}
    found = {}
    for name in filter(is_outside, used):
        with suppress(ConfigError):
            found[name] = list(_refused(name, registry_with(name, entries[name], live) if name in entries else live))
    return found


def _refused(backend: str, registry: Registry) -> Iterator[str]:
    bare = {"id": "probe", "name": "Probe", "description": "Probe.", "backend": backend}
    for key in keys_of(Template):
        if key.required or key.name in _ALWAYS:
            continue
        samples = {f"{key.name}.{member.name}": {member.name: _sample(member)} for member in key.members}
        samples = samples or {key.name: _sample(key)}
        refused = []
        for name, value in samples.items():
            with suppress(ConfigError):
                problems = registry.template_problems(parse(Template, {**bare, key.name: value}))
                refused += [name] * any(problem.path == (key.name,) for problem in problems)
        yield from [key.name] if len(refused) == len(samples) else refused


def _sample(key: Key) -> Any:
    if key.item:
        return [_sample(key.item)] if key.kind == "list" else {"high": _sample(key.item)}
    # The text is `high` because it must also pass as an effort that every agent knows.
    return (
        key.choices[0]
        if key.choices
        else {"text": "high", "boolean": True, "json": {"type": "object"}}.get(key.kind, 1)
    )
