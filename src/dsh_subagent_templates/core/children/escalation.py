"""Which templates take a failed task over, and what each keeps of the first attempt's limits."""

from collections.abc import Iterator
from dataclasses import replace

from .. import dsh_tools, tool_names
from ..config.catalog import ROW, STARTER, Catalog, Entry
from ..config.models import Template, ToolFilter
from ..errors import CallError
from .checks import find_template
from .child import Spec, narrowest
from .scope import admits, child_filter, named

CHECK_KEYS = ("verify", "verify_seconds", "protect", "setup", "env")


def successors(entry: Entry, catalog: Catalog) -> list[Entry]:
    """The templates of the entry's `escalate`, in order. Raises `CallError` if the list cannot be followed."""
    first = entry.template
    cannot = f"Template `{first.id}` cannot use its `escalate`."
    try:
        found = [entry if id_ == first.id else find_template(catalog, id_) for id_ in first.escalate or ()]
    except CallError as unknown:
        raise CallError(f"{cannot} {unknown}") from None
    for template in (first, *(it.template for it in found)) if found else ():
        if template.isolation is None:
            raise CallError(
                f"{cannot} Each attempt needs a checkout of its own, and `{template.id}` is not isolated. "
                f"Give `{template.id}` the key `isolation: worktree`."
            )
    return found


def within(first: Spec, entry: Entry) -> Entry:
    """The entry as a later attempt gets it: with the first attempt's check and answer, and no right beyond its."""
    limit, own = first.template, entry.under(first.preset)
    if entry.untrusted and limit.verify and not set(own.hide or ()) <= set(limit.hide or ()):
        raise CallError("It comes from a project's file and hides more files, which could make the check pass.")
    sandbox = narrowest(first.rights.sandbox, own.sandbox)
    # A later template's `setup` or `env` could change what the first one's check finds.
    check = {key: getattr(limit, key) for key in CHECK_KEYS if limit.verify or getattr(limit, key) is not None}
    kept = {
        "sandbox": None if sandbox == "danger-full-access" else sandbox,
        "preset": limit.preset,
        "tool_filter": common_filter(limit.tool_filter, own.tool_filter),
        "hide": list(dict.fromkeys([*(limit.hide or ()), *(own.hide or ())])) or None,
        "skills": _common_skills(limit, own),
        "mcp_servers": _common(limit.mcp_servers, own.mcp_servers) or None,
        "functions": _common(limit.functions, own.functions) or None,
        "memory": own.memory if own.memory == limit.memory else None,
        "output_schema": limit.output_schema,
        "escalate": limit.escalate,
        # A task that was written for a fork needs the parent's conversation, and any other must not get it.
        "backend": own.backend if own.outside else None if limit.outside else limit.backend,
    }
    source = ROW if entry.source == STARTER else entry.source  # a starter could lose its filter again
    return replace(entry, template=own.model_copy(update=check | kept), source=source)


def common_filter(one: ToolFilter | None, other: ToolFilter | None) -> ToolFilter | None:
    """A filter that gives a child only tools that both would give it."""
    filters = [it for it in (one, other) if it]
    if not filters:
        return None
    allow = list(dict.fromkeys([*_also_allowed(one, other), *_also_allowed(other, one)]))
    deny = list(dict.fromkeys(name for it in filters for name in it.deny or ()))
    return ToolFilter.model_construct(allow=allow if any(it.allow is not None for it in filters) else None, deny=deny)


def _also_allowed(one: ToolFilter | None, other: ToolFilter | None) -> Iterator[str]:
    """The entries of one filter's `allow` that the other covers whole. Naming a tool can grant it, so that counts."""
    for name in named(one):
        must_be_named = name in dsh_tools.CLASSIFIED and name not in (*dsh_tools.FOR_CHILDREN, "subagent")
        if name in named(other) or (admits(child_filter(other), name) and not must_be_named):
            yield name


def _common_skills(limit: Template, own: Template) -> list[str] | None:
    if limit.skills is not None:
        return limit.skills if own.skills is None else _common(limit.skills, own.skills)
    return own.skills if admits(limit.tool_filter, tool_names.SKILL) else own.skills and []


def _common(limit: list[str] | None, own: list[str] | None) -> list[str]:
    return [name for name in own or () if name in (limit or ())]
