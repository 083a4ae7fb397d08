"""OpenCode's permission rules, in the order in which it applies them: the last that matches decides."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..syntax.document import KeyPath, bare_key
from .draft import Draft

KEYS = ("tools", "permission", "permissions")

_EFFECTS = ("allow", "ask", "deny")
_COMMON = ("read", "write", "edit", "patch", "glob", "grep", "bash", "webfetch", "websearch", "task", "skill")


@dataclass(frozen=True)
class Rule:
    source: Draft
    key: KeyPath
    action: str
    resource: str
    effect: str

    @property
    def whole(self) -> bool:
        return self.resource == "*"


@dataclass(frozen=True)
class Rules:
    """The rules of both dialects. OpenCode may know only one, so an `allow` never lifts the other one's `deny`."""

    older: list[Rule]
    newer: list[Rule]


_Map = dict[str, Rule | dict[str, Rule]]


def built_in(draft: Draft, denied: Iterable[str], allowed: Iterable[str]) -> list[Rule]:
    return [Rule(draft, (), it, "*", effect) for effect, all_ in (("deny", denied), ("allow", allowed)) for it in all_]


def in_force(defaults: list[Rule], settings: Sequence[Draft], definitions: Sequence[Draft]) -> Rules:
    """The defaults, then the rules for all agents, then the agent's own."""
    for_all = [*map(_tools, settings), *(_permission(it, "permission") for it in settings)]
    own = [part for it in definitions for part in (_tools(it), _permission(it, "permission"))]
    newer = [rule for it in (*settings, *definitions) for rule in _rules(it, "permissions")]
    return Rules([*defaults, *_merged(for_all), *_merged(own)], newer)


def is_rule(key: str, value: object) -> bool:
    """Whether a top-level key is a rule that has lost its indentation."""
    effects = value.values() if isinstance(value, dict) else [value]
    return key in _COMMON or any(effect in ("ask", "deny") for effect in effects)


def _merged(maps: Iterable[_Map]) -> Iterator[Rule]:
    """Merges the maps. A key that a later file repeats keeps its first position, so later keys still beat it."""
    merged: _Map = {}
    for action, setting in (item for found in maps for item in found.items()):
        earlier = merged.get(action)
        merged[action] = earlier | setting if isinstance(earlier, dict) and isinstance(setting, dict) else setting
    for setting in merged.values():
        yield from setting.values() if isinstance(setting, dict) else [setting]


def _tools(draft: Draft) -> _Map:
    """The older `tools` map overrides the defaults. It is not a list of all that is allowed."""
    tools = draft.fields.get("tools", {})
    if not isinstance(tools, dict):
        draft.refuse("tools", "must map tool names to true or false, such as `write: false`")
        return {}
    rules: _Map = {}
    for name, on in tools.items():
        if not isinstance(on, bool) or not name.strip():
            draft.refuse(("tools", name), "must be a tool's name with true or false")
            continue
        rule = _rule(draft, ("tools", name), name, "*", "allow" if on else "deny")
        # To OpenCode all editing tools are one permission. Where a file tells them apart, each `false` still holds.
        if rule.action in ("write", "patch") or (rule.action in ("apply_patch", "multiedit") and not on):
            if not on or tools.get("edit") is not False:
                rules["edit"] = _rule(draft, rule.key, "edit", "*", rule.effect)
            if on or tools.get("edit") is not True:
                continue
        rules[name] = rule
    return rules


def _permission(draft: Draft, key: str) -> _Map:
    value = draft.fields.get(key, {})
    rules: _Map = {}
    for rule in _rules(draft, key):
        name = rule.key[-1] if isinstance(value, dict | list) else "*"
        if isinstance(value, dict) and isinstance(value[name], dict):
            parts = rules.setdefault(str(name), {})
            if isinstance(parts, dict):
                parts[rule.resource] = rule
        else:
            rules[name if isinstance(name, str) else f"{draft.file}[{name}]"] = rule
    return rules


def _rules(draft: Draft, key: str) -> Iterator[Rule]:
    for path, action, resource, effect in _flatten(key, draft.fields.get(key, {})):
        effect = bare_key(effect) if isinstance(effect, str) else effect
        if effect not in _EFFECTS:
            draft.refuse(path, "needs an effect of `allow`, `ask` or `deny`")
        elif not (isinstance(action, str) and action.strip() and isinstance(resource, str)):
            draft.refuse(path, "needs text for its `action` and `resource`")
        else:
            yield _rule(draft, path, action, resource, effect)


def _rule(draft: Draft, key: KeyPath, action: str, resource: str, effect: str) -> Rule:
    """OpenCode minds letter case. A `deny` in the wrong case was still meant, but such an `allow` allows nothing."""
    return Rule(draft, key, action if effect == "allow" else action.strip().casefold(), resource, effect)


def _flatten(key: str, value: object) -> Iterator[tuple[KeyPath, object, object, object]]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            sound = isinstance(item, dict) and item.keys() <= {"action", "resource", "effect"}
            rule = item if sound else {"effect": "deny"}
            yield (key, index), rule.get("action"), rule.get("resource", "*"), rule.get("effect")
    elif isinstance(value, dict):
        for action, setting in value.items():
            for resource, effect in setting.items() if isinstance(setting, dict) else [("*", setting)]:
                yield (key, action), action, resource, effect
    else:
        yield (key,), "*", "*", value
