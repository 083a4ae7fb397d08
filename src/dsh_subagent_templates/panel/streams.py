"""Views that stay up to date. Each starts whole, so the page recovers by asking again."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import ExitStack

from ..service.facade import Change, Service
from .family import Json, family
from .setup import setup

_PAUSE_SECONDS = 0.1
_FILES_SECONDS = 1.5


async def watch_family(service: Service, session: str) -> AsyncGenerator[Json, None]:
    """After the first view, `children` holds only the rows that changed."""
    changed, members = asyncio.Event(), {session}

    def notice(change: Change) -> None:
        if change.kind == "other" or change.session in members or (change.child and session in change.child.ancestors):
            changed.set()

    with ExitStack() as stack:
        stack.callback(service.listen(notice))
        await service.children(session)
        sent: Json | None = None
        while True:
            changed.clear()
            began = time.monotonic()
            view = family(service, session)
            cost = time.monotonic() - began
            members.update(view["order"], view["ended"])
            if view != sent:
                known = sent["children"] if sent else {}
                yield {**view, "children": {k: row for k, row in view["children"].items() if row != known.get(k)}}
                sent = view
            # A burst of changes is one update, and a huge family takes at most a tenth of our time.
            await asyncio.sleep(max(_PAUSE_SECONDS, cost * 9))
            await changed.wait()


async def watch_setup(service: Service, project: str | None) -> AsyncGenerator[Json, None]:
    """Files announce no change, so this looks again while the settings page is open."""
    settings, sent = service.settings, None
    while True:
        catalog = await settings.catalog(project)
        if (now := (catalog, settings.config, settings.problems)) != sent:
            yield setup(settings, catalog)
            sent = now
        await asyncio.sleep(_FILES_SECONDS)
