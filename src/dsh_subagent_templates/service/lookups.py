"""Questions about DSH that change nothing."""

from dataclasses import dataclass

from ..core.children.child import Caller
from ..core.config.models import Route
from ..host.client import Host


@dataclass(frozen=True)
class Lookups:
    _host: Host

    async def caller(self, session: str) -> Caller:
        """What a tool call from this session would carry now."""
        return await self._host.caller(session)

    async def tool_names(self, preset: str | None) -> list[str]:
        return await self._host.tool_names(preset)

    async def resolve(self, route: Route) -> Route:
        """Raises `HostError` if the route cannot be used."""
        return await self._host.resolve(route)

    async def has_credential(self, name: str) -> bool:
        return bool(await self._host.credential(name))

    async def settled(self) -> None:
        await self._host.settled()
