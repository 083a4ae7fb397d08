"""What a child may use, and who may delegate."""

import re
from collections.abc import Iterable
from functools import lru_cache

from .. import dsh_tools, tool_names
from ..config.models import Config, Template, ToolFilter
from . import mcp_names
from .child import Child, Spec


@lru_cache(maxsize=256)
def _pattern(*names: str, denying: bool = False) -> str:
    """A regular expression that means the same to Python and to JavaScript."""
    choices = [".*".join(re.sub(r"[\\^$.+?()[\]{}|]", r"\\\g<0>", part) for part in _parts(n)) for n in names]
    other_names = mcp_names.possible_renamings if denying else mcp_names.renamed
    choices += [other for name in names for other in other_names(name)]
    return f"(?:{'|'.join(choices) or '(?!)'})$"


def _parts(name: str) -> list[str]:
    return re.split(r"\*+", name)


def filter_pattern(tool_filter: ToolFilter) -> str:
    """Matches the names of the tools that the filter lets through."""
    allowed = "" if tool_filter.allow is None else _pattern(*tool_filter.allow)
    return f"^(?:{tool_names.ASK_PARENT}$|(?!{_pattern(*tool_filter.deny or [], denying=True)}){allowed})"


def admits(tool_filter: ToolFilter | None, name: str) -> bool:
    return tool_filter is None or re.match(filter_pattern(tool_filter), name) is not None


def denies(tool_filter: ToolFilter | None, name: str) -> bool:
    """Whether `deny` matches the name, whatever `allow` says."""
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
    """The tools for MCP resources that a template gets only for its servers, and must not use on any other."""
    only = template.tool_filter
    return [name for name in tool_names.MCP_RESOURCES if template.mcp_servers and not admits(only, name)]


def named(tool_filter: ToolFilter | None) -> list[str]:
    """The entries of the filter's `allow`."""
    return list(tool_filter.allow or ()) if tool_filter else []


def child_filter(tool_filter: ToolFilter | None, withheld: Iterable[str] = ()) -> ToolFilter:
    """The filter, less the tools that a child gets only if `allow` names them exactly.

    Those are `withheld`, the tools that start agents or future turns, and with `write` and `edit` all that write files.
    """
    writers = dsh_tools.WRITING if denies(tool_filter, "write") and denies(tool_filter, "edit") else ()
    return without(tool_filter, {*withheld, *dsh_tools.ESCAPES, *writers}.difference(named(tool_filter)))


def allowed_dsh_tools(tool_filter: ToolFilter | None) -> list[str]:
    """The only tools of DSH's own that a child can have. Its filter chooses among them."""
    return [*dsh_tools.FOR_CHILDREN, *named(tool_filter)]


def without(tool_filter: ToolFilter | None, names: Iterable[str]) -> ToolFilter:
    """The filter, with these names denied as well."""
    allow, deny = (tool_filter.allow, tool_filter.deny or []) if tool_filter else (None, [])
    return ToolFilter.model_construct(allow=allow, deny=[*deny, *sorted(names)])


def may_escape(template: Template) -> bool:
    """Whether a child of the template may start agents or future turns by another way than ours."""
    return not set(dsh_tools.ESCAPES).isdisjoint(named(template.tool_filter))


def only_reads(spec: Spec) -> bool:
    return spec.template.sandbox == "read-only" and not spec.outside and not may_escape(spec.template)


def may_delegate(config: Config, child: Child | None) -> bool:
    if child and (child.deleted or child.spec.outside):
        return False
    depth = child.depth if child else 0
    if child and child.spec.deepest is not None and depth >= child.spec.deepest:
        return False
    return config.max_depth == "provider-managed" or depth < config.max_depth
