"""A profile's routes with the state of their keys and their prices, for `models`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.config.models import Route
from ..core.errors import HostError
from ..profile import embedded, host
from ..profile.layout import BUNDLE, OWN_PROFILE, Profile
from ..profile.patches import default_route, key_variable
from ..profile.routes import declared_routes
from .idle_host import idle_host


@dataclass(frozen=True)
class ListedRoute:
    route: Route
    default: bool
    variable: str | None
    has_key: bool
    price: tuple[float, float] | None
    """Dollars for a million tokens in, and out."""

    def dump(self) -> dict[str, Any]:
        return {
            "provider": self.route.provider,
            "model": self.route.model,
            "default": self.default,
            "keyEnv": self.variable,
            "key": "none" if self.variable is None else "set" if self.has_key else "missing",
            "price": self.price and {"input": self.price[0], "output": self.price[1]},
        }


async def list_routes(profile: Profile, dsh: Path | None) -> list[ListedRoute]:
    """Starts DSH, which alone knows the keys that were saved on its Models page."""
    chosen, declared = default_route(profile), declared_routes(profile)
    executable = host.check_executable(profile, dsh)
    if profile.name != OWN_PROFILE and BUNDLE not in profile.bundles:
        raise HostError(f"the plugin is not in this profile: run `dsh-subagents install --profile {profile.name}`")
    async with idle_host(embedded.prepare(profile.home) if profile.name == OWN_PROFILE else profile, executable) as it:
        lookups = it.service.lookups
        # DSH leaves out the routes whose key is missing.
        routes = {str(route): route for route in (*declared, *await it.guard(lookups.routes()))}
        variables = {name: key_variable(profile, name) for name in {route.provider for route in routes.values()}}
        keyed = {name for name in filter(None, variables.values()) if await it.guard(lookups.has_credential(name))}
        return [
            ListedRoute(
                route,
                name == str(chosen),
                variables[route.provider],
                variables[route.provider] in keyed,
                await lookups.price(route),
            )
            for name, route in routes.items()
        ]
