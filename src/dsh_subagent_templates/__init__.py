"""Named subagent templates for DeepSeek Harness."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Answer",
    "BlockingSubagent",
    "BlockingSubagents",
    "Budget",
    "CallError",
    "ConfigError",
    "Event",
    "HostError",
    "Route",
    "StoreError",
    "Subagent",
    "SubagentError",
    "Subagents",
    "TaskFailed",
    "Template",
    "ToolFilter",
]

if TYPE_CHECKING:
    from .api import (
        Answer,
        BlockingSubagent,
        BlockingSubagents,
        Budget,
        CallError,
        ConfigError,
        Event,
        HostError,
        Route,
        StoreError,
        Subagent,
        SubagentError,
        Subagents,
        TaskFailed,
        Template,
        ToolFilter,
    )
else:

    def __getattr__(name: str) -> object:
        # On first use, since every start of the sidecar and of the command imports this package.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".api", __name__), name)

    def __dir__() -> list[str]:
        return __all__
