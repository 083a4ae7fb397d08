"""The Python API. Users import it from the top of the package."""

from ..core.config import Budget, Route, Template, ToolFilter
from ..core.errors import CallError, ConfigError, HostError, StoreError, SubagentError
from .answers import Answer, TaskFailed
from .blocking import BlockingSubagent, BlockingSubagents
from .events import Event
from .subagent import Subagent
from .subagents import Subagents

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
