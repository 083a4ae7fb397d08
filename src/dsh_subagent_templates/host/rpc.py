"""JSON-RPC 2.0 over a pair of streams: one object per line, both ways at once.

Two notifications extend it: `$cancel` ends a request, and `$item` carries what a streaming request yields.
"""

import asyncio
import inspect
import itertools
import json
import logging
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any

from ..core.errors import HostError, SubagentError

Handler = Callable[[Any], Awaitable[Any] | AsyncIterator[Any] | None]

LINE_LIMIT = 2**30
"""For the `StreamReader`: one assistant message can be far longer than asyncio's default."""

_log = logging.getLogger(__name__)


def log_failure(what: str, error: BaseException) -> None:
    """Logs where a fault happened. An unforeseen error's message may quote a prompt, so that is left out."""
    if isinstance(error, SubagentError):
        _log.warning("%s: %s", what, error)
    else:
        _log.error("%s: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


class Peer:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> None:
        self._reader = reader
        self._writer = writer
        self._ids = itertools.count(1)
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}
        self._closed = False

    async def call(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        """Sends a request and returns its result. Raises `HostError` if the other side refuses or is gone."""
        if self._closed:
            raise HostError("DSH has stopped.")
        id_ = next(self._ids)
        answer = self._asked[id_] = asyncio.get_running_loop().create_future()
        try:
            self._write({"id": id_, "method": method, "params": params or {}})
            return await answer
        finally:
            del self._asked[id_]

    async def serve(self, handlers: Mapping[str, Handler]) -> None:
        """Answers until the other side closes. The handler of a notification must not be a coroutine."""
        try:
            while (line := await self._reader.readline()).endswith(b"\n"):
                try:
                    self._receive(json.loads(line), handlers)
                except (ValueError, RecursionError):
                    # Only the line's size is logged, since the line may hold a prompt.
                    _log.warning("ignored a line of %d bytes from DSH that is not a JSON-RPC frame", len(line))
        except ConnectionError:
            pass
        finally:
            self._closed = True
            self._writer.close()
            for answer in self._asked.values():
                if not answer.done():
                    answer.set_exception(HostError("DSH has stopped."))
            for task in self._answering.values():
                task.cancel()
            await asyncio.gather(*self._answering.values(), return_exceptions=True)

    def _receive(self, frame: object, handlers: Mapping[str, Handler]) -> None:
        """Acts on one frame. Raises `ValueError` if it is not JSON-RPC."""
        match frame:
            case {"method": "$cancel", "params": {"id": int(id_)}}:
                if task := self._answering.get(id_):
                    task.cancel()
            case {"method": str(method), "id": int(id_), **rest} if id_ not in self._answering:
                answer = self._answer(id_, method, handlers, rest.get("params"))
                self._answering[id_] = asyncio.create_task(answer)
                self._answering[id_].add_done_callback(lambda _: self._answering.pop(id_))
            case {"method": str(method), **rest} if "id" not in rest:
                try:
                    handlers[method](rest.get("params"))
                except Exception as error:
                    log_failure(method, error)
            case {"id": int(id_), **rest} if "method" not in rest:
                self._settle(id_, rest)
            case _:
                raise ValueError

    def _settle(self, id_: int, reply: Mapping[Any, Any]) -> None:
        answer = self._asked.get(id_)
        if answer is None or answer.done():  # the caller was cancelled
            return
        match reply:
            case {"error": {"message": str(message)}}:
                answer.set_exception(HostError(message))
            case {"error": _}:
                answer.set_exception(HostError("DSH refused a request without saying why."))
            case _:
                answer.set_result(reply.get("result"))

    async def _answer(self, id_: int, method: str, handlers: Mapping[str, Handler], params: Any) -> None:
        try:
            result: Any = handlers[method](params)
            if inspect.isasyncgen(result):
                async for item in result:
                    self._write({"method": "$item", "params": {"id": id_, "item": item}})
                result = None
            self._write({"id": id_, "result": await result if inspect.isawaitable(result) else result})
        except SubagentError as error:
            self._write({"id": id_, "error": {"code": 1, "message": str(error)}})
        except Exception as error:
            log_failure(method, error)
            message = f"dsh-subagent-templates failed with {type(error).__name__}; DSH's log has the place."
            self._write({"id": id_, "error": {"code": -32603, "message": message}})

    def _write(self, frame: dict[str, Any]) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps({"jsonrpc": "2.0", **frame}, separators=(",", ":")).encode() + b"\n")
