"""The row's configuration. Each key is declared in this package and nowhere else.

`keys.py` says what follows from a declaration, and `validation.py` turns the models' errors into advice.
"""

from .base import Command, Count, Model, Seconds, Text, Variable, Word
from .connections import Backend, McpServer
from .project import COMMAND_KEYS, PROJECT_FILE, ProjectConfig
from .routes import Balance, ModelAlias, Price, Route
from .row import Config, ForeignFormat
from .template import (
    AS_WRITTEN,
    DEFAULT_BACKEND,
    ID_PATTERN,
    IN_PROCESS_BACKENDS,
    Budget,
    Template,
    ToolFilter,
    TreeBudget,
    is_outside,
)

__all__ = [
    "AS_WRITTEN",
    "COMMAND_KEYS",
    "DEFAULT_BACKEND",
    "ID_PATTERN",
    "IN_PROCESS_BACKENDS",
    "PROJECT_FILE",
    "Backend",
    "Balance",
    "Budget",
    "Command",
    "Config",
    "Count",
    "ForeignFormat",
    "McpServer",
    "Model",
    "ModelAlias",
    "Price",
    "ProjectConfig",
    "Route",
    "Seconds",
    "Template",
    "Text",
    "ToolFilter",
    "TreeBudget",
    "Variable",
    "Word",
    "is_outside",
]
