"""DSH's routes, for imported agents whose model has no alias."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from weakref import WeakKeyDictionary

from ...core.config.catalog import Catalog
from ...core.config.models import Config, Route
from ...core.errors import HostError
from ...files.known_models import lacks_aliases, with_known_models

_log = logging.getLogger(__name__)

# DSH announces no change to its models or keys, and asking before every request would slow each one.
_FRESH_SECONDS = 5
# Another plugin's provider may list its models over the network.
_ANSWER_SECONDS = 10


class KnownModels:
    def __init__(self, ask: Callable[[], Awaitable[list[Route]]]) -> None:
        self._ask = ask
        self._routes: list[Route] = []
        self._fresh_until = 0.0
        self._completed: WeakKeyDictionary[Catalog, Catalog | None] = WeakKeyDictionary()

    async def complete(self, catalog: Catalog, config: Config) -> Catalog:
        """While nothing changes, neither does the object returned."""
        if not lacks_aliases(catalog):
            return catalog
        # The first catalog is made while DSH still loads its providers, so a new one never relies on that answer.
        if catalog not in self._completed or time.monotonic() >= self._fresh_until:
            await self._refresh()
        if catalog not in self._completed:
            completed = with_known_models(catalog, config, self._routes)
            # A value that is its own key would never be dropped.
            self._completed[catalog] = None if completed is catalog else completed
        return self._completed[catalog] or catalog

    async def _refresh(self) -> None:
        try:
            routes = await asyncio.wait_for(self._ask(), _ANSWER_SECONDS)
        except (HostError, TimeoutError) as error:
            _log.warning("DSH did not list its models: %r", error)
            routes = self._routes
        self._fresh_until = time.monotonic() + _FRESH_SECONDS
        if routes != self._routes:
            self._routes = routes
            self._completed.clear()
