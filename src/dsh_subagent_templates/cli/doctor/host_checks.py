"""Starts a profile, and asks DSH itself about the routes, keys, presets and tools that it would need."""

from collections import defaultdict
from collections.abc import Sequence

from ...core import dsh_tools, tool_names
from ...core.config.catalog import Entry
from ...core.config.models import Config, Route
from ...core.errors import HostError, SubagentError
from ...profile import host as hosts
from ...profile.layout import Profile
from ...profile.patches import default_route, key_variable
from ...profile.routes import declared_window, window_fault
from ...service.facade import Lookups
from ..idle_host import idle_host
from .finding import Finding

_REPLACED = {"subagent", *dsh_tools.NATIVE_CONTROLS}


async def check_host(profile: Profile, executable: hosts.Executable, entries: Sequence[Entry]) -> list[Finding]:
    try:
        async with idle_host(profile, executable) as started:
            host, config = started.service.lookups, started.service.settings.config
            return [
                Finding("ok", "plugin", "starts"),
                *[await _route(host, profile, *use) for use in routes_in_use(profile, config, entries).items()],
                *[await _tools(host, config, preset) for preset in _presets(entries)],
            ]
    except SubagentError as error:
        return [Finding("error", "plugin", str(error))]


def routes_in_use(profile: Profile, config: Config, entries: Sequence[Entry]) -> dict[Route, list[str]]:
    """Each route, with what uses it."""
    users = defaultdict(list, {default_route(profile): ["the default"]})
    for entry in entries:
        template = entry.template
        if template.provider and template.model and not template.outside:
            # A file's effort is mapped to the nearest that the route has.
            effort = None if entry.from_file else template.reasoning_effort
            route = Route(provider=template.provider, model=template.model, reasoning_effort=effort)
            users[route].append(f"template `{template.id}`")
    for name, pool in config.pools.items():
        for route in pool.routes:
            users[route].append(f"pool `{name}`")
    return users


async def _route(host: Lookups, profile: Profile, route: Route, users: list[str]) -> Finding:
    more = f" and {len(users) - 3:,} more" if len(users) > 3 else ""
    label = f"{route} ({', '.join(users[:3])}{more})"
    try:
        await host.resolve(route)
    except HostError as error:
        return Finding("error", "route", f"{label}: {error}\nCorrect it, or add it with `dsh-subagents models add`.")
    variable = key_variable(profile, route.provider)
    if variable and not await host.has_credential(variable):
        return Finding("error", "route", f"{label} has no key: set {variable}, or save it on DSH's Models page")
    if fault := window_fault(declared_window(profile, route)):
        return Finding("error", "route", f"{label}: {fault}, and run `dsh-subagents models add` again")
    return Finding("ok", "route", label)


def _presets(entries: Sequence[Entry]) -> list[str | None]:
    return list(dict.fromkeys([None, *(entry.template.preset for entry in entries if not entry.template.outside)]))


async def _tools(host: Lookups, config: Config, preset: str | None) -> Finding:
    label = f"preset `{preset}`" if preset else "a new session"
    try:
        theirs = set(await host.tool_names(preset))
    except HostError as error:
        return Finding("error", "tools", f"{label}: {error}\nCorrect the template's `preset`.")
    ours = {config.tool_name, tool_names.LIST_TEMPLATES, tool_names.ASK_PARENT, *tool_names.MANAGING}
    if clashes := sorted(theirs & ours - _REPLACED):
        remedy = "choose another `toolName`" if clashes == [config.tool_name] else "turn that plugin off"
        return Finding("error", "tools", f"{label} already has {', '.join(clashes)}, which ours hide: {remedy}")
    return Finding("ok", "tools", f"no clash among the {len(theirs)} tools of {label}")
