"""OpenCode's permission rules as a tool filter.

A filter can only say yes or no to a whole tool, so `ask`, and a rule that forbids part of a tool, become no.
"""

from dataclasses import dataclass

from . import abilities, equipment
from .abilities import Ability, matches
from .draft import Draft
from .opencode_rules import Rule, Rules

_MAX_RULES = 500
_UNMATCHED = ("lsp", "codesearch", "doom_loop")
_OUTSIDE = "external_directory"


@dataclass(frozen=True)
class _Tool:
    """One of OpenCode's tools. Rules about `name` decide, and a rule about one of `vetoes` can only deny the tool."""

    ability: Ability
    name: str
    vetoes: tuple[str, ...] = ()
    newer_name: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, self.newer_name) if self.newer_name else (self.name,)


def apply(draft: Draft, rules: Rules) -> None:
    every = [*rules.older, *rules.newer]
    if len(every) > _MAX_RULES:
        draft.refuse((), f"has more than {_MAX_RULES} permission rules: remove some")
        return
    tools = _tools(draft)
    kept = [tool for tool in tools if _keeps(rules, tool)]
    lost = [tool for tool in tools if tool not in kept]
    built_in = {_OUTSIDE, *_UNMATCHED, *(name for tool in tools for name in (*tool.names, *tool.vetoes))}
    dialects = (rules.older, rules.newer)
    mcp = [_mcp([rule for rule in dialect if rule.action not in built_in]) for dialect in dialects]
    closed = [granted for dialect, (granted, _) in zip(dialects, mcp, strict=True) if not _open_by_default(dialect)]
    granted_mcp = [name for granted, _ in mcp for name in granted if all(name in listed for listed in closed)]
    if closed:
        draft.allow_only([*(name for tool in kept for name in tool.ability.grants), *granted_mcp])
    else:
        draft.deny(name for tool in lost for name in tool.ability.withholds)
    draft.deny(name for _, denied in mcp for name in denied)
    equipment.take_allowed_servers(draft, granted_mcp)
    for dialect in dialects:
        _outside_folders(dialect)
    _report_narrowing(every, lost, built_in)
    narrowed = [tool for tool in lost if all(_has_some_use(dialect, tool.names) for dialect in dialects)]
    draft.note_losses((), kept=len(kept), lost=len(narrowed))


def _tools(draft: Draft) -> list[_Tool]:
    return [
        _Tool(abilities.READ, "read"),
        _Tool(abilities.WRITE, "edit", ("write",)),
        _Tool(abilities.EDIT, "edit", ("patch", "apply_patch", "multiedit")),
        _Tool(abilities.GLOB, "glob", ("list",)),
        _Tool(abilities.GREP, "grep"),
        _Tool(abilities.BASH, "bash", newer_name="shell"),
        _Tool(abilities.FETCH, "webfetch"),
        _Tool(abilities.SEARCH, "websearch"),
        _Tool(abilities.TODO, "todowrite", ("todoread",)),
        _Tool(abilities.SKILL, "skill"),
        _Tool(abilities.QUESTION, "question"),
        _Tool(abilities.delegation(draft.config), "task", newer_name="subagent"),
    ]


def _keeps(rules: Rules, tool: _Tool) -> bool:
    return (
        _allowed(rules.older, (tool.name,))
        and _allowed(rules.newer, tool.names)
        and _not_vetoed(rules.older, (*tool.vetoes, *tool.names[1:]))
        and _not_vetoed(rules.newer, tool.vetoes)
    )


def _allowed(rules: list[Rule], names: tuple[str, ...]) -> bool:
    """Whether every use is allowed."""
    deciding = [rule for rule in _about(rules, names) if rule.whole or rule.effect != "allow"]
    return not deciding or deciding[-1].effect == "allow"


def _has_some_use(rules: list[Rule], names: tuple[str, ...]) -> bool:
    deciding = [rule for rule in _about(rules, names) if rule.whole or rule.effect != "deny"]
    return not deciding or deciding[-1].effect != "deny"


def _about(rules: list[Rule], names: tuple[str, ...]) -> list[Rule]:
    return [rule for rule in rules if any(matches(name, rule.action) for name in names)]


def _open_by_default(rules: list[Rule]) -> bool:
    return _allowed([rule for rule in rules if rule.action == "*"], ("*",))


def _not_vetoed(rules: list[Rule], vetoes: tuple[str, ...]) -> bool:
    return all(_allowed([rule for rule in rules if rule.action != "*"], (name,)) for name in vetoes)


def _mcp(rules: list[Rule]) -> tuple[list[str], list[str]]:
    """What is granted and denied. OpenCode's `server_tool` is DSH's `mcp__server__tool`."""
    granted: list[str] = []
    denied: list[str] = []
    for rule in rules:
        if rule.action == "*":
            if rule.whole:
                denied.clear()
            if rule.whole or rule.effect != "allow":
                granted.clear()
        elif rule.effect != "allow":
            denied.append(str(rule.key[-1]) if str(rule.key[-1]).casefold() == rule.action else rule.action)
        elif rule.whole:
            # This is how one agent gets a server that is off for all others.
            denied = [action for action in denied if "?" in rule.action or not matches(action, rule.action)]
            granted += abilities.mcp_tools(rule.action)
    patterns = [action.replace("?", "*") for action in denied]
    # A rule may also be meant for a DSH tool that OpenCode lacks.
    return granted, [name for it in patterns for name in ("mcp__" + it.replace("_", "*"), it)]


def _outside_folders(rules: list[Rule]) -> None:
    in_force: list[Rule] = []
    for rule in rules:
        if rule.action == _OUTSIDE:
            in_force = [rule] if rule.whole else [*in_force, rule]
    for rule in in_force:
        if rule.effect == "ask" and rule.source.definition in rule.source.settings:
            rule.source.confine("workspace-write")
            rule.source.warn(rule.key, "is OpenCode's default. Here it limits writing to the project, but not reading")
        elif rule.effect != "allow":
            message = "DSH cannot keep an agent from reading outside its project: remove this rule to load the agent"
            rule.source.refuse(rule.key, message)
            return


def _report_narrowing(rules: list[Rule], lost: list[_Tool], built_in: set[str]) -> None:
    names = {name for tool in lost for name in (*tool.names, *tool.vetoes)}
    reported: set[str] = set()
    for rule in reversed(rules):
        applies = rule.action in names or rule.action not in built_in
        if applies and rule.action not in reported and (rule.effect == "ask" or not rule.whole):
            why = "ask before each use" if rule.whole else "apply a rule to part of a tool"
            rule.source.warn(rule.key, f"all of `{rule.action}` is denied, because a template cannot {why}")
        reported.add(rule.action)
