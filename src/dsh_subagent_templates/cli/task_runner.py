"""Runs one task until all its subagents are done, for `run` and `demo`."""

import asyncio
import signal
from typing import Any

import typer

from ..api.answers import Answer
from ..api.subagents import Subagents
from ..profile.layout import Profile
from .render.output import warn
from .render.progress import Progress

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_task(
    subagents: Subagents, profile: Profile, task: str, template: str | None = None
) -> tuple[Answer[Any], Progress]:
    """A signal interrupts every agent, stops DSH and exits with the shell's status for it."""
    progress, signals = Progress(profile, direct=template is not None), list[int]()

    async def work() -> Answer[Any]:
        following = None
        try:
            async with subagents:
                following = asyncio.create_task(progress.follow(subagents.events()))
                if template is None:
                    return await subagents.run(task)
                child = await subagents.spawn(template, task, name=template)
                return await child.result()
        finally:
            if following:
                await following

    async def until_signalled() -> Answer[Any]:
        working = asyncio.create_task(work())

        def stop(number: int) -> None:
            signals.append(number)
            working.cancel()

        for number in _STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
        return await working

    try:
        return asyncio.run(until_signalled()), progress
    except asyncio.CancelledError:
        warn("Stopped.")
        raise typer.Exit(128 + signals[0]) from None
