"""Tools as outside agents see them."""

from ..core.children.scope import admits
from ..core.config.models import ToolFilter
from .base import Request

ASK_DESCRIPTION = "Send a question or a note to the agent that delegated to you. No reply comes within this turn."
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


def claude_tools(request: Request) -> list[str]:
    """Claude Code's tools that the filter, in either vocabulary, and the sandbox leave."""
    only = request.tool_filter or ToolFilter(deny=[])
    allowing = ToolFilter(allow=["*"] if only.allow is None else only.allow)
    denying = ToolFilter(deny=[*(only.deny or []), *(CLAUDE_EDITORS if request.sandbox == "read-only" else ())])
    return [
        names[0]
        for names in _CLAUDE.items()
        if any(admits(allowing, name) for name in names) and all(admits(denying, name) for name in names)
    ]
