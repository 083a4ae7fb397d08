"""Views that stay up to date. Each starts whole, so the page recovers by asking again."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import ExitStack, suppress

from ..service.facade import Change, Service
from .family import family
from .setup import setup
from .shapes import Family, Setup

_PAUSE_SECONDS = 0.1
_FILES_SECONDS = 1.5
_DEATH_SECONDS = 5


async def watch_family(service: Service, session: str) -> AsyncGenerator[Family, None]:
    """After the first view, `children` holds only the rows that changed."""
    changed, members = asyncio.Event(), {session}

    def notice(change: Change) -> None:
        if change.kind == "other" or change.session in members or (change.child and session in change.child.ancestors):
            changed.set()

    with ExitStack() as stack:
        stack.callback(service.listen(notice))
        await service.children(session)
        sent: Family | None = None
        while True:
            changed.clear()
            began = time.monotonic()
            view = family(service, session)
            cost = time.monotonic() - began
            members.update(view.order, view.ended)
            if view != sent:
                known = sent.children if sent else {}
                news = {id_: row for id_, row in view.children.items() if row != known.get(id_)}
                yield view.model_copy(update={"children": news})
                sent = view
            # A burst of changes is one update, and a huge family takes at most a tenth of our time.
            await asyncio.sleep(max(_PAUSE_SECONDS, cost * 9))
            # Another DSH process may run a child, and its death announces nothing.
            with suppress(TimeoutError):
                async with asyncio.timeout(
                    _DEATH_SECONDS if any(r.stoppable for r in view.children.values()) else None
                ):
                    await changed.wait()


async def watch_setup(service: Service, project: str | None) -> AsyncGenerator[Setup, None]:
    """Files announce no change, so this looks again while the settings page is open."""
    settings, sent = service.settings, None
    while True:
        catalog = await settings.catalog(project)
        if (now := (catalog, settings.config, settings.problems)) != sent:
            yield setup(settings, catalog)
            sent = now
        await asyncio.sleep(_FILES_SECONDS)
