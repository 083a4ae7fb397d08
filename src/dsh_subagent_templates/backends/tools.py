"""Tools as outside agents see them."""

import re
from collections.abc import Iterable

from .base import Request

ASK_DESCRIPTION = (
    "Send a question or a note to the agent that delegated to you. No reply comes within this turn."
)
ASK_SCHEMA = {
    "type": "object",
    "properties": {"question": {"type": "string"}},
    "required": ["question"],
    "additionalProperties": False,
}

# Claude Code's tools that suit a subagent, with DSH's name for each. Its own delegation is left out.
_CLAUDE = {
    "Read": "read",
    "Glob": "glob",
    "Grep": "grep",
    "Bash": "bash",
    "Write": "write",
    "Edit": "edit",
    "NotebookEdit": "edit",
    "WebFetch": "web_fetch",
    "WebSearch": "web_search",
    "TodoWrite": "todo_write",
}
CLAUDE_EDITORS = ("Write", "Edit", "NotebookEdit")


def pattern(names: Iterable[str]) -> str:
    """A filter list as one regular expression, valid in JavaScript too."""
    choices = (".*".join(map(re.escape, name.split("*"))) for name in names)
    return f"^(?:{'|'.join(choices)})$"


def claude_tools(request: Request) -> list[str]:
    """Claude Code's tools that the filter, in either vocabulary, and the sandbox leave."""
    allow = request.tool_filter.allow if request.tool_filter else None
    deny = request.tool_filter.deny if request.tool_filter else None
    allowed = re.compile(pattern(["*"] if allow is None else allow))
    denied = re.compile(pattern([*(deny or []), *(CLAUDE_EDITORS if request.sandbox == "read-only" else ())]))
    return [
        names[0]
        for names in _CLAUDE.items()
        if any(map(allowed.match, names)) and not any(map(denied.match, names))
    ]
