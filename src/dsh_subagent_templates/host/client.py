"""What the bridge can be asked to do, as typed calls."""

from collections.abc import Mapping, Sequence

from ..core import wording
from ..core.children.child import Caller, Child
from ..core.children.scope import only_reads
from ..core.config.models import Route
from ..core.log.events import Event
from ..core.messages.message import Message
from . import methods
from .protocol import InboxMessage, Nothing, SessionId, SessionIds, Source, TextBlock
from .rpc import Peer
from .session_protocol import (
    CredentialName,
    Fork,
    NewSession,
    Opened,
    OpenSession,
    Page,
    PeekLog,
    PoolName,
    PresetId,
    ReadLog,
    SendMessages,
    StopSession,
    TitleSession,
    UnloadSession,
)


class Host:
    def __init__(self, peer: Peer) -> None:
        self.call = peer.call

    async def create(self, child: Child, route: Route, *, in_checkout: bool = False) -> Opened:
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
            in_checkout=in_checkout,
            # In a checkout, that Git would run outside the sandbox, with the configuration that the child wrote.
            summarised=not (in_checkout or only_reads(spec)),
        )
        return await methods.SESSION_CREATE.ask(self.call, wanted)

    async def open(self, session: str, route: Route | None) -> Opened:
        """Resume a session. Only profiles with no session controller need to be told its route."""
        return await methods.SESSION_OPEN.ask(self.call, OpenSession(id=session, route=route))

    async def ended(self, sessions: Sequence[str]) -> dict[str, bool | None]:
        """Whether each is archived or missing; None if it exists and this profile has no archive."""
        return await methods.SESSION_ENDED.ask(self.call, SessionIds(ids=list(sessions)))

    async def read(self, session: str, after: int | None) -> Page | None:
        """None if the session is not open in this process."""
        return await methods.SESSION_READ.ask(self.call, ReadLog(id=session, after=after))

    async def send(self, session: str, messages: Sequence[Message], after: int) -> bool:
        """Put `messages` last in the inbox and wake the session, unless its log has moved past `after`."""
        sent = SendMessages(id=session, messages=[_wire(message) for message in messages], after=after)
        return await methods.SESSION_SEND.ask(self.call, sent)

    async def peek(self, session: str, fields: Mapping[str, list[str]], before: int | None = None) -> list[Event]:
        """These parts of a session's log, without waking or opening it."""
        return await methods.SESSION_PEEK.ask(self.call, PeekLog(id=session, fields=dict(fields), before=before))

    async def stop(self, session: str, reason: str | None, *, turn: bool) -> list[str]:
        """End its background jobs, and return their labels. Its `turn` ends too, with `reason` in the log.

        No message is lost: the inbox is kept, and those that a step had taken go back to it.
        """
        return await methods.SESSION_STOP.ask(self.call, StopSession(id=session, reason=reason, turn=turn))

    async def unload(self, session: str, after: int) -> bool:
        """Free what an idle session holds, unless a turn has ended past `after` or anything of it runs."""
        return await methods.SESSION_UNLOAD.ask(self.call, UnloadSession(id=session, after=after))

    async def close(self, session: str) -> None:
        """Stop it for good, archive it where the profile can, and unload it."""
        await methods.SESSION_CLOSE.ask(self.call, SessionId(id=session))

    async def set_title(self, session: str, title: str) -> None:
        await methods.SESSION_TITLE.ask(self.call, TitleSession(id=session, title=title))

    async def caller(self, session: str) -> Caller:
        """What a tool call from this session would carry now. Opens the session if need be."""
        return await methods.SESSION_CALLER.ask(self.call, SessionId(id=session))

    async def resolve(self, route: Route) -> Route:
        """The route with its default effort; raises if it cannot be used."""
        return await methods.ROUTE_RESOLVE.ask(self.call, route)

    async def routes(self) -> list[Route]:
        """Those that DSH lists, which it does only for a provider whose key is there."""
        listed = await self.models()
        return [Route(provider=provider, model=model) for provider, models in listed.items() for model in models]

    async def models(self) -> dict[str, list[str]]:
        """Of each provider. One that has no key may list none."""
        return await methods.ROUTE_LIST.ask(self.call, Nothing())

    async def efforts(self, route: Route) -> list[str]:
        return await methods.ROUTE_EFFORTS.ask(self.call, route)

    async def window(self, route: Route) -> int | None:
        """How many tokens the route's context holds, if DSH knows."""
        return await methods.ROUTE_WINDOW.ask(self.call, route)

    async def foreign_pool(self, pool: str) -> tuple[bool, Route | None]:
        """Whether the `llmQuotaRetry` plugin is mounted, and its pick."""
        pick = await methods.ROUTE_FOREIGN_POOL.ask(self.call, PoolName(pool=pool))
        return pick.mounted, pick.route

    async def preset(self, preset: str | None) -> str | None:
        """The id of a preset, or of the default one; None where the profile has no presets."""
        return await methods.PRESET_RESOLVE.ask(self.call, PresetId(preset=preset))

    async def tool_names(self, preset: str | None) -> list[str]:
        return await methods.PRESET_TOOLS.ask(self.call, PresetId(preset=preset))

    async def settled(self) -> None:
        """Returns once every row of the profile has loaded or failed."""
        await methods.HOST_SETTLED.ask(self.call, Nothing())

    async def credential(self, name: str) -> str | None:
        """A key from DSH's credential store or environment."""
        return await methods.CREDENTIAL.ask(self.call, CredentialName(name=name))


def _wire(message: Message) -> InboxMessage:
    return InboxMessage(id=message.id, content=[TextBlock(text=wording.render(message))], source=Source.of(message))
