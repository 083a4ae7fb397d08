"""Tools as outside agents see them."""

from typing import Any

from ..core.children.scope import admits
from ..core.config.models import ToolFilter
from ..core.errors import CallError
from ..core.tool_names import ASK_PARENT
from .base import Request, Tool

_ASK_DESCRIPTION = "Send a question or a note to the agent that delegated to you. No reply comes within this turn."
_ASK_SCHEMA = {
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


def our_tools(request: Request) -> dict[str, Tool]:
    """The tools that we offer the agent, by name: the request's tools, and `ask_parent` if there is a parent."""

    async def ask(arguments: Any) -> str:
        question = arguments.get("question") if isinstance(arguments, dict) else None
        if not isinstance(question, str) or not question.strip():
            raise CallError("`question` must be text, and not blank.")
        assert request.ask_parent
        await request.ask_parent(question)
        return "Delivered. Any reply comes as a new message, after this turn."

    asking = [Tool(ASK_PARENT, _ASK_DESCRIPTION, _ASK_SCHEMA, ask)] if request.ask_parent else []
    return {tool.name: tool for tool in (*asking, *request.tools)}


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
