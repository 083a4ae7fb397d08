"""Questions about DSH that change no session."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...core.children.child import Caller
from ...core.children.usage import Charge, Tokens
from ...core.config.models import Price, Route
from ...host import methods
from ...host.client import Host
from ...host.equipment_protocol import SkillQuery, Skills
from ...host.protocol import Nothing, PatchPlace
from ...host.session_protocol import Tried
from .prices import Prices


@dataclass(frozen=True)
class Lookups:
    _host: Host
    _prices: Prices

    async def caller(self, session: str) -> Caller:
        """What a tool call from this session would carry now."""
        return await self._host.caller(session)

    async def tool_names(self, preset: str | None) -> list[str]:
        return await self._host.tool_names(preset)

    async def resolve(self, route: Route) -> Route:
        """Raises `HostError` if the route cannot be used."""
        return await self._host.resolve(route)

    async def try_route(self, route: Route) -> Tried:
        """Makes one small model request."""
        return await methods.ROUTE_TRY.ask(self._host.call, route)

    async def routes(self) -> list[Route]:
        return await self._host.routes()

    async def price(self, route: Route) -> tuple[float, float] | None:
        """Dollars for a million tokens of input and of output, at the rate of a small request made now."""
        await self._prices.load()
        given, made = (self._prices.cost(Charge(str(route), it, 0)) for it in (Tokens(input=1000), Tokens(output=1000)))
        return None if given is None or made is None else (round(given * 1000, 6), round(made * 1000, 6))

    async def has_price(self, route: str, prices: Mapping[str, Price]) -> bool:
        """Whether the route would have a price with these `prices` in the configuration."""
        return await self._prices.knows(route, prices)

    async def plugin_may_have_pool(self, pool: str) -> bool:
        """Whether the quota-retry plugin, which has pools of its own, is there."""
        return (await self._host.foreign_pool(pool))[0]

    async def skills(self, names: list[str], folders: list[str], preset: str | None) -> Skills:
        return await methods.SKILLS_READ.ask(self._host.call, SkillQuery(names=names, folders=folders, preset=preset))

    async def has_credential(self, name: str) -> bool:
        return bool(await self._host.credential(name))

    async def settled(self) -> None:
        await self._host.settled()

    async def models(self) -> dict[str, list[str]]:
        return await self._host.models()

    async def efforts(self, provider: str, model: str) -> list[str]:
        return await self._host.efforts(Route(provider=provider, model=model))

    async def patch(self) -> PatchPlace:
        return await methods.PATCH_LOCATE.ask(self._host.call, Nothing())

    async def effective_config(self) -> dict[str, object]:
        """Our row's, from whichever layer sets it, with its expressions not evaluated."""
        return await methods.PATCH_EFFECTIVE.ask(self._host.call, Nothing())

    async def apply_patches(self) -> None:
        """Have DSH read its patch files now."""
        await methods.PATCH_APPLY.ask(self._host.call, Nothing())
