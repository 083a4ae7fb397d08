"""Named subagent templates for DeepSeek Harness."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Answer",
    "Approval",
    "Attempt",
    "BacklogResult",
    "BlockingSubagent",
    "BlockingSubagents",
    "Budget",
    "CallError",
    "Change",
    "ConfigError",
    "Event",
    "HostError",
    "Merge",
    "Route",
    "StoreError",
    "Subagent",
    "SubagentError",
    "Subagents",
    "TaskFailed",
    "TaskResult",
    "Template",
    "ToolFilter",
    "Totals",
    "Undo",
]

if TYPE_CHECKING:
    from .api.answers import Answer, Attempt, TaskFailed
    from .api.backlog.results import BacklogResult, TaskResult
    from .api.blocking import BlockingSubagent, BlockingSubagents
    from .api.events import Event
    from .api.subagent import Subagent
    from .api.subagents import Subagents
    from .api.totals import Totals
    from .core.changes import Change, Merge, Undo
    from .core.children.approvals import Approval
    from .core.config.models import Budget, Route, Template, ToolFilter
    from .core.errors import CallError, ConfigError, HostError, StoreError, SubagentError
else:
    _MODULES = {
        ".api.backlog.results": ("BacklogResult", "TaskResult"),
        ".api.answers": ("Answer", "Attempt", "TaskFailed"),
        ".api.blocking": ("BlockingSubagent", "BlockingSubagents"),
        ".api.events": ("Event",),
        ".api.subagent": ("Subagent",),
        ".api.subagents": ("Subagents",),
        ".api.totals": ("Totals",),
        ".core.children.approvals": ("Approval",),
        ".core.changes": ("Change", "Merge", "Undo"),
        ".core.config.models": ("Budget", "Route", "Template", "ToolFilter"),
        ".core.errors": ("CallError", "ConfigError", "HostError", "StoreError", "SubagentError"),
    }

    def __getattr__(name: str) -> object:
        # On first use, since every start of the sidecar and of the command imports this package.
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
