"""What the bridge can be asked to do, as typed calls."""

from collections.abc import Sequence
from typing import Any, Literal

from ..core.children.child import Caller, Child
from ..core.config.models import Model, Route
from ..core.delivery import wording
from ..core.delivery.log import MESSAGE_SOURCE, NOTICE_SOURCE, Event
from ..core.delivery.messages import Kind, Message
from .rpc import Peer

PROTOCOL = 1
Opened = Literal["open", "elsewhere", "missing", "archived"]


class Page(Model):
    """Durable events of an open session, and its state at the instant of the last one."""

    events: list[Event]
    next: int
    running: bool
    archived: bool
    calls: list[str]
    """Keys of our tool calls whose result may yet be logged."""
    inbox: dict[str, list[str]]


class Host:
    def __init__(self, peer: Peer) -> None:
        self.call = peer.call

    async def create(self, child: Child, route: Route) -> Opened:
        """Create the session or, if a crash came after that, open it. Sends no prompt."""
        spec = child.spec
        opened: Opened = await self.call(
            "session.create",
            {
                "id": child.id,
                "title": child.name,
                "root": spec.root,
                "cwd": spec.cwd,
                "preset": spec.preset,
                "route": route.dump(),
                "rights": spec.rights.dump(),
                "fork": None if spec.fork_before is None else {"of": child.parent, "before": spec.fork_before},
                "foreignPool": None if spec.pool else spec.template.pool,
            },
        )
        return opened

    async def open(self, session: str, route: Route | None) -> Opened:
        """Resume a session. Only profiles with no session controller need to be told its route."""
        opened: Opened = await self.call("session.open", {"id": session, "route": route and route.dump()})
        return opened

    async def ended(self, sessions: Sequence[str]) -> dict[str, bool | None]:
        """Whether each is archived or missing; None if it exists and this profile has no archive."""
        answer: dict[str, bool | None] = await self.call("session.ended", {"ids": sessions})
        return answer

    async def read(self, session: str, after: int | None) -> Page | None:
        """None if the session is not open in this process."""
        page = await self.call("session.read", {"id": session, "after": after})
        return Page.model_validate(page) if page else None

    async def send(self, session: str, messages: Sequence[Message], after: int) -> bool:
        """Put `messages` last in the inbox and wake the session, unless its log has moved past `after`."""
        wire = [_wire(message) for message in messages]
        return bool(await self.call("session.send", {"id": session, "messages": wire, "after": after}))

    async def stop(self, session: str, reason: str | None = None, turn: int | None = None) -> None:
        """End the current turn, keeping the inbox. With a `reason`, the log records it."""
        cause = {"kind": "hook", "reason": reason} if reason else {"kind": "parent"}
        await self.call("session.stop", {"id": session, "cause": cause, "turn": turn})

    async def close(self, session: str) -> None:
        """Stop it for good, archive it where the profile can, and unload it."""
        await self.call("session.close", {"id": session})

    async def caller(self, session: str) -> Caller:
        """What a tool call from this session would carry now. Opens the session if need be."""
        return Caller.model_validate(await self.call("session.caller", {"id": session}))

    async def resolve(self, route: Route) -> Route:
        """The route with its default effort; raises if it cannot be used."""
        return Route.model_validate(await self.call("route.resolve", route.dump()))

    async def efforts(self, route: Route) -> list[str]:
        return list(await self.call("route.efforts", route.dump()))

    async def foreign_pool(self, pool: str) -> tuple[bool, Route | None]:
        """Whether the `llmQuotaRetry` plugin is mounted, and its pick."""
        answer = await self.call("route.foreignPool", {"pool": pool})
        return answer["mounted"], Route.model_validate(answer["route"]) if answer.get("route") else None

    async def preset(self, preset: str | None) -> str | None:
        """The id of a preset, or of the default one; None where the profile has no presets."""
        resolved: str | None = await self.call("preset.resolve", {"preset": preset})
        return resolved

    async def tool_names(self, preset: str | None) -> list[str]:
        return list(await self.call("preset.tools", {"preset": preset}))

    async def credential(self, name: str) -> str | None:
        """A key from DSH's credential store or environment."""
        value: str | None = await self.call("credential", {"name": name})
        return value


def _wire(message: Message) -> dict[str, Any]:
    source = {"kind": MESSAGE_SOURCE, "form": "relay", "senderSessionId": message.sender}
    source["recipientName" if message.kind is Kind.PROMPT else "senderName"] = message.name
    if message.kind is Kind.RESULT:
        source |= {"kind": NOTICE_SOURCE, "form": "notice", "summary": wording.opening(message)}
    content = [{"type": "text", "text": wording.render(message)}]
    return {"id": message.id, "role": "user", "content": content, "source": source}
