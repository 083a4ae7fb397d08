"""The protocol's side: requests, progress, cancels, and the end of the connection."""

import asyncio
import json
import os
import signal
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from ..core import tool_names, wording
from ..core.children.usage import money
from ..core.config.models import Config
from ..core.errors import CallError, SubagentError
from . import lineage
from .calls import Calls
from .folder import Folder
from .handover import Handover
from .listing import Listing
from .parent import LazyParent
from .terms import Terms

Context = ServerRequestContext[Any]

_NAME = "dsh-subagent-templates"
_INSTRUCTIONS = (
    "Delegates tasks to subagents, which run on other models in this folder. Start them with {delegate}, then call "
    f"{tool_names.WAIT} until none works. A result may come along with any call, and always to a wait that names it."
)
_PROGRESS_SECONDS = 2
_LAST_WRITE_SECONDS = 3
_ANSWER_BYTES = 24_000
_CODEX_ANSWER_BYTES = 10_000
"""On a model that Codex does not know, it drops the middle of any answer over 12,000 bytes."""


class McpServer:
    def __init__(self, terms: Terms, config: Config) -> None:
        self._terms = terms
        self._delegate = config.tool_name
        self._folder = Folder(terms.cwd)
        self._host = LazyParent(terms)
        self._handover = Handover(self._host)
        self._calls = Calls(self._host, self._handover, terms.call_seconds)
        self._listing = Listing(terms.profile.home, config)
        self._refuses = lineage.is_below_an_agent()
        self._server: Server[Any] = Server(
            _NAME,
            version=version(_NAME),
            instructions=lineage.REFUSAL if self._refuses else _INSTRUCTIONS.format(delegate=config.tool_name),
            on_list_tools=self._list,
            on_call_tool=self._call,
        )
        self._server.add_notification_handler(
            "notifications/cancelled", types.CancelledNotificationParams, self._cancel
        )
        self._server.add_notification_handler(
            "notifications/roots/list_changed", types.NotificationParams, self._forget_roots
        )

    async def serve(self, stop_signals: Iterable[int]) -> None:
        """Serves until the client goes away or a stop signal comes. The children and DSH are then stopped."""
        over: asyncio.Queue[int | None] = asyncio.Queue()
        for number in stop_signals:
            asyncio.get_running_loop().add_signal_handler(number, over.put_nowait, number)
        talking = asyncio.create_task(self._talk(lambda: over.put_nowait(None)))
        talking.add_done_callback(lambda _: over.put_nowait(None))
        self._take_up_run(self._folder.at_start)
        stopped_by = await over.get()
        talking.cancel()
        with suppress(TimeoutError):  # a client that no longer reads must not keep the children at work
            await asyncio.wait_for(self._handover.settle(), _LAST_WRITE_SECONDS)
        await self._calls.close()
        await self._host.close()
        if stopped_by:
            # A thread of the SDK's reads standard input, and would keep us from exiting until the input closes.
            signal.signal(stopped_by, signal.SIG_DFL)
            signal.raise_signal(stopped_by)
        await asyncio.gather(talking, return_exceptions=True)

    async def _talk(self, on_end: Callable[[], None]) -> None:
        async with stdio_server(stdout=_Wire(self._handover)) as (reader, writer):
            try:
                await self._server.run(reader, writer, self._server.create_initialization_options())
            finally:
                on_end()

    def _take_up_run(self, folder: Path | None) -> None:
        """Under `--run-id`, starts DSH as soon as the folder is known, so that stopped children go on."""
        if self._terms.run_id and not self._refuses and folder and self._host.folder is None:
            self._host.folder = folder
            self._host.begin()

    async def _list(self, context: Context, _: object) -> types.ListToolsResult:
        if self._refuses:
            return types.ListToolsResult(tools=[])
        folder = self._host.folder
        with suppress(CallError):  # the tools are listed anyway, since only a call can give the model the reason
            folder = await self._folder.find(context.session, folder)
        self._take_up_run(folder)
        return types.ListToolsResult(tools=await self._listing.tools(folder))

    async def _call(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        assert context.request_id is not None
        reporting = asyncio.create_task(self._report_progress(context))
        try:
            tools = self._listing.callable()
            # Asked again, because DSH may start its MCP servers before the plugin.
            if self._refuses or (self._host.started is None and lineage.is_below_an_agent()):
                raise CallError(lineage.REFUSAL)
            if (tool := tools.get(params.name)) is None:
                raise CallError(f"There is no tool {wording.quote(params.name[:100])}. There are: {', '.join(tools)}.")
            if self._host.folder is None or params.name == self._delegate:
                folder = await self._folder.find(context.session, self._host.folder)
                self._host.folder = self._host.folder or folder
            arguments = params.arguments or {}
            text = await self._calls.answer(context.request_id, _room(context), params.name, tool, arguments)
        except SubagentError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        finally:
            reporting.cancel()
        return types.CallToolResult(content=[types.TextContent(text=text)])

    async def _cancel(self, _: Context, params: types.CancelledNotificationParams) -> None:
        if params.request_id is not None:
            await asyncio.shield(self._handover.cancel(params.request_id))

    async def _forget_roots(self, _: Context, __: object) -> None:
        self._folder.forget_roots()

    async def _report_progress(self, context: Context) -> None:
        """Reports progress until cancelled. The SDK sends the reports only to a client that has asked."""
        seconds = 0
        while True:
            await asyncio.sleep(_PROGRESS_SECONDS)
            seconds += _PROGRESS_SECONDS
            with suppress(SubagentError):
                await context.session.report_progress(seconds, message=self._state())

    def _state(self) -> str:
        if (parent := self._host.started) is None or parent.runtime.serving.done():
            return "Starting DSH"
        names, (spent, _) = [child.name for child in parent.busy()], parent.service.totals()
        return f"Working: {wording.quote_some(names) or 'none'}; {spent.tokens.total:,} tokens; {money(spent.cost)}"


def _room(context: Context) -> int:
    introduced = context.session.client_params
    return _CODEX_ANSWER_BYTES if introduced and introduced.client_info.name.startswith("codex") else _ANSWER_BYTES


class _Wire(anyio.AsyncFile[str]):
    """Standard output, for the protocol alone. Only here can we know that an answer has left the process."""

    def __init__(self, handover: Handover) -> None:
        super().__init__(os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n"))
        os.dup2(2, 1)
        self._handover = handover

    async def write(self, line: Any) -> int:
        if "result" in (message := json.loads(line)):
            await asyncio.shield(self._handover.send(message["id"], lambda: self._put(line)))
        else:
            await self._put(line)
        return len(line)

    async def _put(self, line: str) -> None:
        await super().write(line)
        await self.flush()
