"""OpenCode's permission rules as a tool filter. The last rule that matches a tool decides.

A filter can only say yes or no to a whole tool, so `ask`, and a rule that forbids part of a tool, become no.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..syntax.document import KeyPath
from . import abilities
from .abilities import Ability, matches
from .draft import Draft

_EFFECTS = ("allow", "ask", "deny")
_MAX_RULES = 500
_UNMATCHED = ("lsp", "codesearch", "doom_loop")
_COMMON = ("read", "write", "edit", "patch", "glob", "grep", "bash", "webfetch", "websearch", "task", "skill")
_OUTSIDE = "external_directory"


@dataclass(frozen=True)
class _Rule:
    key: KeyPath
    action: str
    resource: str
    effect: str

    @property
    def whole(self) -> bool:
        return self.resource == "*"


@dataclass(frozen=True)
class _Tool:
    """Rules about `names` decide. A rule about one of `vetoes` can only take the tool away."""

    ability: Ability
    names: tuple[str, ...]
    vetoes: tuple[str, ...] = ()


def apply(draft: Draft) -> None:
    rules = [*_from_tools(draft), *_from_permission(draft, "permission"), *_from_permission(draft, "permissions")]
    if len(rules) > _MAX_RULES:
        draft.refuse((), f"has more than {_MAX_RULES} permission rules: remove some")
        return
    tools = _tools(draft)
    kept = [tool for tool in tools if _allowed(rules, tool.names) and _not_vetoed(rules, tool.vetoes)]
    built_in = {_OUTSIDE, *_UNMATCHED, *(name for tool in tools for name in (*tool.names, *tool.vetoes))}
    granted_mcp, denied_mcp = _mcp([rule for rule in rules if rule.action not in built_in])
    by_default = _allowed([rule for rule in rules if rule.action == "*"], ("*",))
    if by_default:
        draft.deny(name for tool in tools if tool not in kept for name in tool.ability.withholds)
    else:
        draft.allow_only([*(name for tool in kept for name in tool.ability.grants), *granted_mcp])
    draft.deny(denied_mcp)
    _outside_folders(draft, rules)
    _report_narrowing(draft, rules, [tool for tool in tools if tool not in kept], built_in)


def is_rule(key: str, value: object) -> bool:
    """Whether a top-level key is a rule that has lost its indentation."""
    effects = value.values() if isinstance(value, dict) else [value]
    return key in _COMMON or any(effect in ("ask", "deny") for effect in effects)


def _tools(draft: Draft) -> list[_Tool]:
    return [
        _Tool(abilities.READ, ("read",)),
        _Tool(abilities.WRITE, ("edit",), ("write",)),
        _Tool(abilities.EDIT, ("edit",), ("patch", "apply_patch", "multiedit")),
        _Tool(abilities.GLOB, ("glob",), ("list",)),
        _Tool(abilities.GREP, ("grep",)),
        _Tool(abilities.BASH, ("bash", "shell")),
        _Tool(abilities.FETCH, ("webfetch",)),
        _Tool(abilities.SEARCH, ("websearch",)),
        _Tool(abilities.TODO, ("todowrite",), ("todoread",)),
        _Tool(abilities.SKILL, ("skill",)),
        _Tool(abilities.QUESTION, ("question",)),
        _Tool(abilities.delegation(draft.config), ("task", "subagent")),
    ]


def _allowed(rules: list[_Rule], names: tuple[str, ...]) -> bool:
    allowed = True
    for rule in rules:
        if (rule.whole or rule.effect != "allow") and any(matches(name, rule.action) for name in names):
            allowed = rule.effect == "allow"
    return allowed


def _not_vetoed(rules: list[_Rule], vetoes: tuple[str, ...]) -> bool:
    return all(_allowed([rule for rule in rules if rule.action != "*"], (name,)) for name in vetoes)


def _mcp(rules: list[_Rule]) -> tuple[list[str], list[str]]:
    """OpenCode's `server_tool` is DSH's `mcp__server__tool`, and either half may hold underscores."""
    granted: list[str] = []
    denied: list[str] = []
    for rule in rules:
        if rule.action == "*":
            if rule.whole:
                denied.clear()
            if rule.whole or rule.effect != "allow":
                granted.clear()
        elif rule.effect != "allow":
            denied.append("mcp__" + rule.action.replace("_", "*").replace("?", "*"))
            # The rule may also be meant for a DSH tool that OpenCode lacks.
            denied.append(rule.action.replace("?", "*"))
        elif rule.whole:
            cuts = [index for index, char in enumerate(rule.action) if char == "_"][:8]
            granted += [f"mcp__{rule.action[:cut]}__{rule.action[cut + 1 :]}" for cut in cuts]
            if rule.action.endswith("*") and not cuts:
                granted.append(f"mcp__{rule.action}")
    return granted, denied


def _outside_folders(draft: Draft, rules: list[_Rule]) -> None:
    for rule in rules:
        if rule.action == _OUTSIDE and rule.effect != "allow":
            message = "DSH cannot keep an agent from reading outside its project: remove this rule to load the file"
            draft.refuse(rule.key, message)
            return


def _report_narrowing(draft: Draft, rules: list[_Rule], lost: list[_Tool], built_in: set[str]) -> None:
    names = {name for tool in lost for name in (*tool.names, *tool.vetoes)}
    reported: set[str] = set()
    for rule in rules:
        applies = rule.action in names or rule.action not in built_in
        if applies and rule.action not in reported and (rule.effect == "ask" or not rule.whole):
            reported.add(rule.action)
            why = "ask before each use" if rule.whole else "apply a rule to part of a tool"
            draft.warn(rule.key, f"all of `{rule.action}` is denied, because a template cannot {why}")


def _from_tools(draft: Draft) -> Iterator[_Rule]:
    """The older `tools` map overrides the defaults. It is not a list of all that is allowed."""
    tools = draft.fields.get("tools", {})
    if not isinstance(tools, dict):
        draft.refuse("tools", "must map tool names to true or false, such as `write: false`")
        return
    for name, on in tools.items():
        if not isinstance(on, bool) or not name.strip():
            draft.refuse(("tools", name), "must be a tool's name with true or false")
            continue
        action, effect = name.strip().casefold(), "allow" if on else "deny"
        yield _Rule(("tools", name), action, "*", effect)
        if action in ("write", "patch", "apply_patch", "multiedit") and "edit" not in map(str.casefold, tools):
            yield _Rule(("tools", name), "edit", "*", effect)


def _from_permission(draft: Draft, key: str) -> Iterator[_Rule]:
    for path, action, resource, effect in _flatten(key, draft.fields.get(key, {})):
        effect = effect.casefold() if isinstance(effect, str) else effect
        if effect not in _EFFECTS:
            draft.refuse(path, "needs an effect of `allow`, `ask` or `deny`")
        elif not (isinstance(action, str) and action.strip() and isinstance(resource, str)):
            draft.refuse(path, "needs text for its `action` and `resource`")
        else:
            yield _Rule(path, action.strip().casefold(), resource, effect)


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
