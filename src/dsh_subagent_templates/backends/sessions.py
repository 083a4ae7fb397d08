"""`spawn` and `fork`, whose children are run by DSH's own loop."""

from collections.abc import Awaitable, Callable

from .base import BackendError, Capabilities, ContinuableProvider, Conversation, Request

SessionOpener = Callable[[str, Request], Awaitable[Conversation]]


class SessionProvider(ContinuableProvider):
    """Only a running host can make a session, so whoever has one supplies `opener`."""

    capabilities = Capabilities(
        agent_options=True, output_schema=True, depth_limit=True, tool_filter=True, persona=True, sandbox=True
    )

    def __init__(self, name: str, opener: SessionOpener | None = None) -> None:
        super().__init__(name)
        self.inherits_parent_context = name == "fork"
        self._opener = opener

    async def prepare_continuable(self, request: Request) -> Conversation:
        if self._opener is None:
            raise BackendError(f"backend `{self.name}` needs a parent session: delegate to a template")
        return await self._opener(self.name, request)
