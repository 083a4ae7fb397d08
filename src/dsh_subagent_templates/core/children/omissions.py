"""What to leave out of a child's prompt, since every request pays for it."""

import re

from .child import Sandbox, Spec

_WRITERS = ("write", "edit")
_SECTIONS = {
    **{f"tool:{name}": (name,) for name in ("bash", "read", "glob", "grep", "web_search", "web_fetch", "workflow")},
    **{f"tool:{name}": (name,) for name in _WRITERS},
    "tool:jobs": ("job_output", "job_kill", "job_list"),
    "tool:goal": ("create_goal", "update_goal"),
    "ui:deliverable-file-references": ("present",),
}
"""Sections of DSH's system prompt, with the tools that each explains."""


def omitted(spec: Spec, pattern: str, sandbox: Sandbox | None) -> list[str]:
    """The tools that could only fail, and the sections about tools that it lacks.

    `pattern` is that of its filter. `sandbox` is the session's own, which a person may have widened since.
    """
    stays_read_only = spec.template.sandbox == "read-only" or spec.rights.approval == "never"
    cannot_write = stays_read_only and (sandbox or spec.rights.sandbox) == "read-only"
    asked_for = (spec.template.tool_filter and spec.template.tool_filter.allow) or ()
    futile = [name for name in _WRITERS if cannot_write and name not in asked_for]
    admits = re.compile(pattern).match
    return futile + [
        section for section, tools in _SECTIONS.items() if not any(admits(it) and it not in futile for it in tools)
    ]
