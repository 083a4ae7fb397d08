"""What to leave out of a child's prompt, since every request pays for it."""

import re

from ..dsh_tools import PROMPT_SECTIONS
from .child import Sandbox, Spec

_WRITERS = ("write", "edit")


def omitted(spec: Spec, pattern: str, sandbox: Sandbox | None) -> list[str]:
    """The tools that could only fail, and the sections about tools that the child lacks.

    `pattern` matches the child's tools. `sandbox` is the session's present one, which a person may have widened.
    """
    stays_read_only = spec.template.sandbox == "read-only" or spec.rights.approval == "never"
    cannot_write = stays_read_only and (sandbox or spec.rights.sandbox) == "read-only"
    asked_for = (spec.template.tool_filter and spec.template.tool_filter.allow) or ()
    futile = [name for name in _WRITERS if cannot_write and name not in asked_for]
    admits = re.compile(pattern).match
    return futile + [
        section
        for section, tools in PROMPT_SECTIONS.items()
        if not any(admits(it) and it not in futile for it in tools)
    ]
