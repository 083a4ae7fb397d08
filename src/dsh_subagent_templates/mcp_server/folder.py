"""Finds the folder that the children work in, and may write to."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp import types
from mcp.server.session import ServerSession

from ..core.errors import CallError
from ..host.rpc import log_failure

_ROOTS_SECONDS = 5
_REMEDY = "add `--cwd FOLDER` to this MCP server's command"


class Folder:
    """`--cwd`, or else the client's root, or else the folder that the server was started in."""

    def __init__(self, named: Path | None) -> None:
        self._named = named
        self._own = named or Path.cwd()
        self._roots: list[Path] | None = None
        """None until the client has said, and again after it has changed them."""

    @property
    def at_start(self) -> Path | None:
        """The folder as far as it is known without the client, if it is fit for work."""
        return self._own if self._named or not _holds_home(self._own) else None

    def forget_roots(self) -> None:
        self._roots = None

    async def find(self, session: ServerSession, in_use: Path | None) -> Path:
        """Returns the folder, or raises `CallError`. `in_use` is the folder of a DSH that already runs."""
        if self._named:
            return self._named
        roots = [root for root in await self._ask(session) if not _holds_home(root)]
        present = in_use or self.at_start
        if present and (not roots or any(present.is_relative_to(root) for root in roots)):
            return present
        if in_use:
            raise CallError(
                f"Nothing was started: subagents work in {in_use}, but the client now has {roots[0]} open. Tell the "
                f"user to restart this MCP server, or to {_REMEDY}."
            )
        if not roots:
            raise CallError(
                f"Nothing was started: this server runs in {self._own}, where subagents could change all of the "
                f"user's files, and the client names no project. Tell the user to open a project, or to {_REMEDY}."
            )
        return roots[0]

    async def _ask(self, session: ServerSession) -> Sequence[Path]:
        offered = session.client_capabilities
        if self._roots is None and offered and offered.roots is not None and session.can_send_request:
            try:
                answer = await session.send_request(types.ListRootsRequest(), types.ListRootsResult, _ROOTS_SECONDS)
            except Exception as error:  # A client that cannot answer is served like one that has no roots.
                log_failure("asking the client for its roots", error)
            else:
                self._roots = [folder for root in answer.roots if (folder := _local_folder(str(root.uri)))]
        return self._roots or ()


def _local_folder(uri: str) -> Path | None:
    parts = urlsplit(uri)
    path = url2pathname(parts.path)
    is_local = parts.scheme == "file" and parts.netloc in ("", "localhost")
    return Path(path).resolve() if is_local and os.path.isdir(path) else None  # noqa: PTH112 - cannot raise


def _holds_home(folder: Path) -> bool:
    """Whether `folder` is the home folder or above it, as `/` is."""
    return Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(folder)  # noqa: PTH111 - cannot raise
