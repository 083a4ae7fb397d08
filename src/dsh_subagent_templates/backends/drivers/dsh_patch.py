"""Patch rows that keep another DSH from starting agents or turns that we do not see."""

from typing import Any

from ...core import dsh_tools, tool_names
from ...core.children.scope import allowed_dsh_tools, child_filter, filter_pattern, named
from ...core.config.models import ToolFilter
from ...sandbox.installation import PACKAGE

Json = dict[str, Any]

_WITHHELD = (
    *(*dsh_tools.NATIVE_DELEGATION, *dsh_tools.NATIVE_CONTROLS, *dsh_tools.SERVING_ESCAPES),
    *(tool_names.LIST_TEMPLATES, *tool_names.MANAGING),  # the other DSH may have this plugin too
)


def limits(only: ToolFilter | None) -> Json:
    """The configuration of `dsh_tools.mjs`."""
    return {"filter": filter_pattern(child_filter(only, _WITHHELD)), "dshTools": allowed_dsh_tools(only)}


def rows(only: ToolFilter | None, plugin: str, config: Json) -> list[Json]:
    """`plugin` is the file, next to this one, that applies `limits`."""
    # A row that is off also adds nothing to the system prompt.
    off = [row for row, tools in dsh_tools.DELEGATING_ROWS.items() if not set(tools) & set(named(only))]
    return [
        *({"id": row, "disabled": True} for row in off),
        # Otherwise a background job that ends would wake the agent.
        {"id": "tool-jobs", "config": {"completionDelivery": "quiet"}},
        {"insert": [{"id": "subagent-child", "name": str(PACKAGE / "backends/drivers" / plugin), "config": config}]},
    ]
