"""Who sees which tools and which text."""

import re
from collections.abc import Iterable
from typing import Any

from .. import tool_definitions, tool_names
from ..config.catalog import Catalog
from ..config.models import Config, Route, ToolFilter
from ..delivery import wording
from .child import OUTSIDE_PROVIDER, Child

Scope = dict[str, Any]


def _pattern(names: Iterable[str]) -> str:
    """A regular expression that means the same to Python and to JavaScript."""
    choices = (".*".join(re.sub(r"[\\^$.+?()[\]{}|]", r"\\\g<0>", part) for part in _parts(n)) for n in names)
    return f"(?:{'|'.join(choices) or '(?!)'})$"


def _parts(name: str) -> list[str]:
    return re.split(r"\*+", name)


def filter_pattern(tool_filter: ToolFilter) -> str:
    """Matches the names of the tools that the filter lets through."""
    allowed = "" if tool_filter.allow is None else _pattern(tool_filter.allow)
    return f"^(?:{tool_names.ASK_PARENT}$|(?!{_pattern(tool_filter.deny or [])}){allowed})"


def admits(tool_filter: ToolFilter | None, name: str) -> bool:
    return tool_filter is None or re.match(filter_pattern(tool_filter), name) is not None


def may_delegate(config: Config, child: Child | None) -> bool:
    if child and (child.deleted or child.spec.template.outside):
        return False
    depth = child.depth if child else 0
    return config.max_depth == "provider-managed" or depth < config.max_depth


def scope_of(
    config: Config, catalog: Catalog | None, child: Child | None, route: Route | None, *, is_parent: bool
) -> Scope:
    """The whole wanted state of one session. It is offered delegation only if `catalog` is given."""
    tool_filter = child.spec.template.tool_filter if child else None
    # Whoever may delegate may manage, so these need not be allowed by name.
    denied = ToolFilter(deny=tool_filter.deny or []) if tool_filter else None
    tools = [tool for tool in tool_definitions.MANAGING if is_parent and admits(denied, tool["name"])]
    if catalog:
        offered = [tool_definitions.delegate(config.tool_name, catalog), tool_definitions.LIST_TEMPLATES]
        tools += [tool for tool in offered if admits(tool_filter, tool["name"])]
    fixed = fixed_scope(child, route)
    return {**fixed, "tools": [*tools, *fixed["tools"]]}


def fixed_scope(child: Child | None, route: Route | None) -> Scope:
    """The part of a scope that no edit changes."""
    scope: Scope = {
        "tools": [],
        "hide": tool_names.NATIVE_CONTROLS,
        "evict": {"subagent": "spawn", "subagent_fork": "fork"},
    }
    # An outside agent applies the template by itself, unless the user has moved its child to a model.
    if child is None or (route and route.provider == OUTSIDE_PROVIDER):
        return scope
    template = child.spec.template
    scope |= {"maxTokens": template.max_tokens, "failover": bool(child.spec.pool)}
    if template.persona and template.persona.strip():
        scope["persona"] = template.persona
    if template.tool_filter:
        scope["filter"] = filter_pattern(template.tool_filter)
    if not child.deleted:
        scope["tools"] = [tool_definitions.ASK_PARENT]
        scope["context"] = wording.child_context(child.name, template.output_schema)
    return scope
