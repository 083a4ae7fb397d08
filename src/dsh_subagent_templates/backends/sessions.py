"""`spawn` and `fork`, whose children are run by DSH's own loop."""

from .base import BackendError, ContinuableProvider, Conversation, Request
from .needs import EVERYTHING


class SessionProvider(ContinuableProvider):
    """Holds the name and says what such a child can do. Delegation makes the session itself."""

    capabilities = EVERYTHING

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.inherits_parent_context = name == "fork"

    async def prepare_continuable(self, request: Request) -> Conversation:
        raise BackendError(
            f"backend `{self.name}` needs a parent session, so a registry cannot start it: "
            f"give a template `backend: {self.name}`, and delegate to that or pass it to `Subagents.spawn`"
        )
