"""Holds the guards that several tools have in common, or narrows the agent where DSH cannot hold one.

A message about a settings file never names the agent, so that all agents share one warning.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from ...core.dsh_tools import PRESET_TOOLS
from ..syntax.document import KeyPath
from . import abilities
from .draft import Draft, quoted

OWN_TEMPLATE = "or write the agent as a template of your own"
_MAX_ENTRIES = 1000
_NAMED = 6


def entries(draft: Draft, key: str) -> list[object]:
    """The items under `key`. A single value counts as a list of one, since it was surely meant so."""
    value = draft.fields.get(key) or []
    items = value if isinstance(value, list) else [value]
    if len(items) > _MAX_ENTRIES:
        draft.refuse(key, f"has more than {_MAX_ENTRIES:,} entries: remove some")
        return []
    return items


def texts(draft: Draft, key: str) -> list[str]:
    items = entries(draft, key)
    if not all(isinstance(item, str) for item in items):
        draft.refuse(key, "must be a list of texts: put each in quotes")
    return [text for item in items if isinstance(item, str) and (text := item.strip())]


def some(names: Iterable[str]) -> str:
    listed = list(dict.fromkeys(names))
    return quoted(listed[:_NAMED]) + (f" and {len(listed) - _NAMED} more" if len(listed) > _NAMED else "")


def take_away(draft: Draft, key: str | KeyPath, names: Iterable[str], why: str, remedy: str = "remove that") -> None:
    """Says which tools were denied in place of a guard that DSH cannot hold."""
    if named := some(names):
        draft.warn(key, f"all of {named} is denied, because {why}: {remedy}, {OWN_TEMPLATE}")


def deny_shell(draft: Draft, key: str | KeyPath, why: str) -> None:
    draft.deny(abilities.BASH.withholds)
    draft.warn(key, f"the shell is denied, because {why}: remove that, {OWN_TEMPLATE}")


def keep_off_network(draft: Draft, key: str | KeyPath) -> None:
    deny_shell(draft, key, "DSH cannot keep it off the network")


def keep_variables(draft: Draft, key: str | KeyPath) -> None:
    deny_shell(draft, key, "a template cannot keep chosen variables from it")


def keep_reading_inside(draft: Draft, key: str | KeyPath) -> None:
    draft.refuse(key, f"DSH cannot keep an agent from reading outside its project: remove this rule, {OWN_TEMPLATE}")


def deny_servers(draft: Draft, names: Iterable[str]) -> None:
    draft.deny(f"mcp__{name}__*" for name in names)


def only_servers(draft: Draft, names: list[str]) -> None:
    """Denies the configured servers that are not named. An empty list denies every server."""
    deny_servers(draft, [name for name in draft.config.mcp_servers if name not in names] if names else ["*"])


def deny_hooked(draft: Draft, event: str, withheld: Callable[[str], Iterable[str]]) -> None:
    """Denies each tool that a hook of this event guards, since the hook cannot run and may be the only guard.

    `withheld` gives DSH's tools for one of the format's tool names, which may hold `*`.
    """
    hooks = draft.fields.get("hooks") or {}
    guards = entries(draft.within("hooks"), event) if isinstance(hooks, dict) else [{}]
    names = [name for guard in guards if not _only_watches(guard) for name in _matched(guard)]
    denied = {name: list(withheld(name)) for name in names}
    draft.deny(tool for tools in denied.values() for tool in tools)
    remedy = (
        'remove the hook, mark it `"async": true` if it only watches' if event == "PreToolUse" else "remove the hook"
    )
    lost = [name for name, tools in denied.items() if tools]
    take_away(draft, ("hooks", event), lost, "the hook that guards it cannot run", remedy)


@contextmanager
def applying(draft: Draft) -> Iterator[None]:
    """Surrounds a format's guards. If they take most of the agent's tools, the user and the parent are told."""
    had = len(_tools_of(draft))
    yield
    kept = len(_tools_of(draft))
    draft.note_losses((), kept=kept, lost=had - kept)
    if draft.denied_to_all:
        # A helper does not inherit the filter, so it would have the tools that the settings deny.
        draft.deny(abilities.delegation(draft.config).withholds)
    if "allow" in draft.template.get("toolFilter", {}):
        draft.allow_only(_tools_of(draft))  # or `check` would show a tool as both allowed and denied


def _tools_of(draft: Draft) -> list[str]:
    tool_filter = draft.template.get("toolFilter", {})
    tools, denied = tool_filter.get("allow", PRESET_TOOLS["standard"]), tool_filter.get("deny", ())
    return [tool for tool in tools if not any(abilities.matches(tool, it) for it in denied)]


def _only_watches(guard: object) -> bool:
    """Whether every handler runs in the background, from where it cannot stop a call."""
    handlers = guard.get("hooks") if isinstance(guard, dict) else None
    return isinstance(handlers, list) and all(isinstance(it, dict) and it.get("async") is True for it in handlers)


def _matched(guard: object) -> list[str]:
    """The tool names in a hook's matcher. A matcher that is more than a list of names counts for every tool."""
    matcher = guard.get("matcher") if isinstance(guard, dict) else None
    names = matcher.replace(".*", "*") if isinstance(matcher, str) else ""
    listed = re.fullmatch(r"\^?(?:\((?:\?:)?)?([\w*-]++(?:\$?\s*+[|,]\s*+\^?[\w*-]++){0,50})\)?\$?", names)
    return re.findall(r"[\w*-]+", listed[1]) if listed else ["*"]
