"""Patch rows that keep another DSH from starting agents or turns that we do not see."""

from pathlib import Path
from typing import Any

from ...core import tool_names
from ...core.children.scope import filter_pattern
from ...core.config.models import ToolFilter

Json = dict[str, Any]

# The rows of DSH's base profile, with their tools. A row that is off also adds nothing to the system prompt.
_ROWS = {
    "tool-subagent": ("subagent", "list_subagent_models"),
    "tool-subagent-fork": ("subagent_fork",),
    "tool-subagent-control": ("send_message", "interrupt_agent"),
    "tool-subagent-list-agents": ("list_agents",),
    "tool-workflow": ("workflow",),
    "tool-goal": ("create_goal", "update_goal", "get_goal"),
}
_WITHHELD = (
    *tool_names.ESCAPES,
    *(tool for tools in _ROWS.values() for tool in tools),
    # These serve only what the others start.
    *("schedule_*", "wait_agent", "team_*", tool_names.LIST_TEMPLATES, *tool_names.MANAGING),
)


def limits(only: ToolFilter | None) -> Json:
    """The configuration of `dsh_tools.mjs`."""
    return {
        "filter": filter_pattern(only) if only else "",
        "harmless": filter_pattern(ToolFilter(deny=list(_WITHHELD))),
        "named": _named(only),
    }


def rows(only: ToolFilter | None, plugin: str, config: Json) -> list[Json]:
    """`plugin` is the file, next to this one, that applies `limits`."""
    off = [row for row, tools in _ROWS.items() if not set(tools) & set(_named(only))]
    return [
        *({"id": row, "disabled": True} for row in off),
        # Or a background job that ends would wake the agent.
        {"id": "tool-jobs", "config": {"completionDelivery": "quiet"}},
        {"insert": [{"id": "subagent-child", "name": str(Path(__file__).with_name(plugin)), "config": config}]},
    ]


def _named(only: ToolFilter | None) -> list[str]:
    return list(only.allow or []) if only else []
