"""What the bridge can be asked to do, as typed calls."""

from collections.abc import Mapping, Sequence

from ..core.children.child import Caller, Child
from ..core.config.models import Route
from ..core.delivery import wording
from ..core.delivery.log import MESSAGE_SOURCE, NOTICE_SOURCE, Event
from ..core.delivery.messages import Kind, Message
from .protocol import Fork, InboxMessage, NewSession, Opened, Page, Source, TextBlock
from .rpc import Peer


class Host:
    def __init__(self, peer: Peer) -> None:
        self.call = peer.call

    async def create(self, child: Child, route: Route) -> Opened:
        """Create the session or, if a crash came after that, open it. Sends no prompt."""
        spec = child.spec
        wanted = NewSession(
            id=child.id,
            title=child.name,
            root=spec.root,
            cwd=spec.cwd,
            preset=spec.preset,
            route=route,
            rights=spec.rights,
            fork=None if spec.fork_before is None or spec.outside else Fork(of=child.parent, before=spec.fork_before),
            foreign_pool=None if spec.pool else spec.template.pool,
        )
        opened: Opened = await self.call("session.create", wanted.dump())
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
        wire = [_wire(message).dump() for message in messages]
        return bool(await self.call("session.send", {"id": session, "messages": wire, "after": after}))

    async def peek(self, session: str, fields: Mapping[str, list[str]], before: int | None = None) -> list[Event]:
        """These parts of a session's log, without waking or opening it."""
        return list(await self.call("session.peek", {"id": session, "fields": fields, "before": before}))

    async def stop(self, session: str, reason: str | None, *, turn: bool) -> list[str]:
        """End its background jobs, and return their labels. Its `turn` ends too, with `reason` in the log.

        No message is lost: the inbox is kept, and those that a step had taken go back to it.
        """
        return list(await self.call("session.stop", {"id": session, "reason": reason, "turn": turn}))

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

    async def window(self, route: Route) -> int | None:
        """How many tokens the route's context holds, if DSH knows."""
        tokens: int | None = await self.call("route.window", route.dump())
        return tokens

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

    async def settled(self) -> None:
        """Returns once every row of the profile has loaded or failed."""
        await self.call("host.settled")

    async def credential(self, name: str) -> str | None:
        """A key from DSH's credential store or environment."""
        value: str | None = await self.call("credential", {"name": name})
        return value


def _wire(message: Message) -> InboxMessage:
    is_result, is_prompt = message.kind is Kind.RESULT, message.kind is Kind.PROMPT
    source = Source(
        kind=NOTICE_SOURCE if is_result else MESSAGE_SOURCE,
        form="notice" if is_result else "relay",
        sender_session_id=message.sender,
        sender_name=None if is_prompt else message.name,
        recipient_name=message.name if is_prompt else None,
        summary=wording.opening(message) if is_result else None,
    )
    return InboxMessage(id=message.id, content=[TextBlock(text=wording.render(message))], source=source)
