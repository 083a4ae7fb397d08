"""Tells whether a template gives a child anything that another template does not."""

from collections.abc import Callable, Collection
from typing import Any

from pydantic.alias_generators import to_camel

from ..dsh_tools import FOR_CHILDREN
from .models import Template, ToolFilter

WORDING_KEYS = frozenset({"id", "name", "description", "persona", "output_schema"})
"""The keys that say what a child is told, and give it no right, route or command."""

_SANDBOXES = ("read-only", "workspace-write", None)


def widened_keys(new: Template, old: Template) -> list[str]:
    """The keys in which `new` has wider rights than `old`, or another route. Budgets are left to `ceilings`.

    A key with no rule here must be equal, so that a key which is added later is safe from the start.
    """
    free = {*WORDING_KEYS, "budget"}
    if new.sandbox == "read-only":
        free.add("isolation")
    changed = [key for key in Template.model_fields if key not in free and getattr(new, key) != getattr(old, key)]
    return [
        to_camel(key)
        for key in changed
        if not (key in _NARROWS and _NARROWS[key](getattr(new, key), getattr(old, key)))
    ]


def _within(new: Collection[str] | None, old: Collection[str] | None) -> bool:
    return set(new or ()) <= set(old or ())


def _filters_more(new: ToolFilter | None, old: ToolFilter | None) -> bool:
    """Compares the names as they are written, so two filters whose patterns differ count as wider."""
    allow, deny = (new.allow, new.deny) if new else (None, None)
    if old is None:
        old = ToolFilter(deny=[])
    if old.allow is not None:
        allows_less = allow is not None and _within(allow, old.allow)
    else:
        # Some tools are given only to a child whose `allow` names them.
        allows_less = all(name in FOR_CHILDREN or "*" in name or name.startswith("mcp__") for name in allow or ())
    return allows_less and _within(old.deny, deny)


_NARROWS: dict[str, Callable[[Any, Any], bool]] = {
    "sandbox": lambda new, old: _SANDBOXES.index(new) < _SANDBOXES.index(old),
    "tool_filter": _filters_more,
    "isolation": lambda new, _: new is not None,
    "hide": lambda new, old: _within(old, new),
    "max_tokens": lambda new, old: new is not None and (old is None or new < old),
    "skills": lambda new, old: new is not None and (old is None or _within(new, old)),
    "mcp_servers": _within,
    "functions": _within,
    "memory": lambda new, _: new is None,
}
