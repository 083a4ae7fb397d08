"""`doctor --try`: one small request to each route in use, sent by DSH as it would send an agent's."""

import time
from collections.abc import Callable
from pathlib import Path

from ...core import wording
from ...core.config.models import Route
from ...core.errors import HostError, SubagentError
from ...core.life.causes import Cause
from ...core.log import text_calls
from ...profile import host as hosts
from ...profile.layout import Profile
from ...service.facade import Lookups
from ..idle_host import idle_host
from ..loaded_templates import load_templates
from ..render.output import one_line
from .finding import Finding
from .host_checks import routes_in_use

_SUBJECT = "request"
_QUOTED_CHARS = 300


async def try_routes(profile: Profile, dsh: Path | None, show: Callable[[Finding], None]) -> None:
    """One at a time, since a local server may hold only one model. Each finding is shown as it comes."""
    try:
        entries = load_templates(profile, Path.cwd()).entries
        async with idle_host(profile, hosts.check_executable(profile, dsh)) as started:
            routes = routes_in_use(profile, started.service.settings.config, entries)
            for route in {str(route): route for route in routes}.values():
                for finding in await started.guard(_try(started.service.lookups, route)):
                    show(finding)
    except SubagentError as error:
        show(Finding("error", _SUBJECT, f"no route was tried: {error}"))


async def _try(host: Lookups, route: Route) -> list[Finding]:
    start = time.monotonic()
    try:
        tried = await host.try_route(route)
        if tried.error:
            raise HostError(tried.error)
    except HostError as error:
        return [Finding("error", _SUBJECT, f"{route} failed: {one_line(str(error))[:_QUOTED_CHARS]}")]
    if tried.called:
        usage = " and reports usage" if tried.has_usage else ""
        findings = [Finding("ok", _SUBJECT, f"{route} calls tools{usage} ({time.monotonic() - start:.1f} s)")]
    elif text_calls.is_unparsed_call(tried.text):
        findings = [Finding("error", _SUBJECT, f"{route}: {wording.cause_text(Cause('text-call'))}")]
    elif tried.cut_off:
        findings = [Finding("warning", _SUBJECT, f"{route} used up the reply before any call, perhaps by thinking")]
    else:
        said = one_line(tried.text)[:_QUOTED_CHARS]
        remedy = "Choose a model and a chat template that support tools."
        findings = [Finding("error", _SUBJECT, f"{route} did not call the tool that it was told to: {said}\n{remedy}")]
    if not tried.has_usage:
        remedy = "so its tokens and cost cannot be counted: have the server honour `stream_options.include_usage`"
        findings.append(Finding("warning", _SUBJECT, f"{route} reports no usage, {remedy}"))
    return findings
