"""Starts a profile only to ask DSH about it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from ..api import runtime
from ..profile import host as hosts
from ..profile.layout import HEADLESS_APP, WEB_APP, Profile

# Arguments with which an app boots and then does nothing: headless waits for a task on its input.
_IDLE = {WEB_APP: ["--no-open", "--port", "0"], HEADLESS_APP: ["-"]}


@asynccontextmanager
async def idle_host(profile: Profile, executable: hosts.Executable) -> AsyncIterator[runtime.Runtime]:
    arguments = next((_IDLE[bundle] for bundle in reversed(profile.bundles) if bundle in _IDLE), [])
    command = [str(executable.path.absolute()), "--profile", profile.name, *arguments]
    async with runtime.start(command, Path.cwd(), hosts.environment(profile)) as started:
        await started.guard(started.service.lookups.settled())
        yield started
