"""What a child may use, and who may delegate."""

import re
from collections.abc import Iterable
from functools import lru_cache

from .. import tool_names
from ..config.models import Config, Template, ToolFilter
from .child import Child, Spec


@lru_cache(maxsize=256)
def _pattern(*names: str) -> str:
    """A regular expression that means the same to Python and to JavaScript."""
    choices = (".*".join(re.sub(r"[\\^$.+?()[\]{}|]", r"\\\g<0>", part) for part in _parts(n)) for n in names)
    return f"(?:{'|'.join(choices) or '(?!)'})$"


def _parts(name: str) -> list[str]:
    return re.split(r"\*+", name)


def filter_pattern(tool_filter: ToolFilter) -> str:
    """Matches the names of the tools that the filter lets through."""
    allowed = "" if tool_filter.allow is None else _pattern(*tool_filter.allow)
    return f"^(?:{tool_names.ASK_PARENT}$|(?!{_pattern(*tool_filter.deny or [])}){allowed})"


def admits(tool_filter: ToolFilter | None, name: str) -> bool:
    return tool_filter is None or re.match(filter_pattern(tool_filter), name) is not None


def denies(tool_filter: ToolFilter | None, name: str) -> bool:
    """For tools that a template gets by naming them elsewhere, so that they need no `allow`."""
    return tool_filter is not None and not admits(ToolFilter(deny=tool_filter.deny or []), name)


def equipped_filter(template: Template) -> ToolFilter | None:
    """The template's filter, which lets its servers' tools through and, with `skills`, no other skill."""
    only = template.tool_filter
    if template.skills is None and not (template.mcp_servers and only):
        return only
    allow, deny = (only.allow, only.deny or []) if only else (None, [])
    if allow is not None and template.mcp_servers:
        allow = [*allow, *(f"{tool_names.MCP_PREFIX}{name}__*" for name in template.mcp_servers), *lent(template)]
    return ToolFilter.model_construct(allow=allow, deny=[*deny, *[tool_names.SKILL] * (template.skills is not None)])


def lent(template: Template) -> list[str]:
    """The tools for resources that it has only because of its servers. They must not reach any other server."""
    only = template.tool_filter
    return [name for name in tool_names.MCP_RESOURCES if template.mcp_servers and not admits(only, name)]


def without_escapes(tool_filter: ToolFilter | None, launchers: Iterable[str] = ()) -> ToolFilter:
    """The filter, less the tools that start agents or future turns, unless `allow` names one exactly.

    `launchers` are such tools that only the host can know of.
    """
    allow, deny = (tool_filter.allow, tool_filter.deny or []) if tool_filter else (None, [])
    escapes = [name for name in (*tool_names.ESCAPES, *launchers) if name not in (allow or ())]
    return ToolFilter.model_construct(allow=allow, deny=[*deny, *escapes])


def within_preset(tool_filter: ToolFilter | None, lacking: Iterable[str]) -> ToolFilter:
    """The filter, less the tools that a preset lacks."""
    allow, deny = (tool_filter.allow, tool_filter.deny or []) if tool_filter else (None, [])
    return ToolFilter.model_construct(allow=allow, deny=[*deny, *sorted(lacking)])


def may_escape(template: Template) -> bool:
    """Whether it may start agents or future turns by another way than ours."""
    return not set(tool_names.ESCAPES).isdisjoint((template.tool_filter and template.tool_filter.allow) or ())


def only_reads(spec: Spec) -> bool:
    return spec.template.sandbox == "read-only" and not spec.outside and not may_escape(spec.template)


def may_delegate(config: Config, child: Child | None) -> bool:
    if child and (child.deleted or child.spec.outside):
        return False
    depth = child.depth if child else 0
    if child and child.spec.deepest is not None and depth >= child.spec.deepest:
        return False
    return config.max_depth == "provider-managed" or depth < config.max_depth
