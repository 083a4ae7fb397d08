"""The list of tools, made from the files alone, so that no client waits for DSH."""

import asyncio
from pathlib import Path
from typing import Any

from mcp import types

from ..core.children.scope import may_delegate
from ..core.config.catalog import Catalog
from ..core.config.models import Config
from ..files import Library
from ..service.facade import Role
from ..tools import tools_for
from ..tools.tool import SubagentTool


class Listing:
    def __init__(self, home: Path, config: Config) -> None:
        self._library = Library(home)
        self._config = config

    async def tools(self, folder: Path | None) -> list[types.Tool]:
        catalog = await self._catalog(folder)
        offered = tools_for(Role("", is_parent=True, catalog=catalog), self._config.tool_name)
        return [_declare(name, tool, catalog) for name, tool in offered.items()]

    def callable(self) -> dict[str, SubagentTool[Any]]:
        """The tools that may be called. They do not depend on the templates, since a client may keep an old list."""
        catalog = Catalog({}) if may_delegate(self._config, None) else None
        return tools_for(Role("", is_parent=True, catalog=catalog, isolates=True), self._config.tool_name)

    async def _catalog(self, folder: Path | None) -> Catalog | None:
        if not may_delegate(self._config, None):
            return None
        return await asyncio.to_thread(self._library.catalog, self._config, folder)


def _declare(name: str, tool: SubagentTool[Any], catalog: Catalog | None) -> types.Tool:
    """Declares a tool with no output schema, since clients would show the model the structure and not the text."""
    return types.Tool(
        name=name,
        description=tool.pulled.describe(catalog) if tool.pulled.describe else tool.description,
        input_schema=tool.parameters,
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
    )
