"""The configuration in force, and the templates that it gives a project."""

import asyncio
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...backends import Registry
from ...core.config.catalog import Catalog, starter_entries
from ...core.config.models import Config
from ...core.config.problems import problem
from ...core.config.validation import parse_config
from ...core.errors import ConfigError, Problem
from ...files import Library
from .known_models import KnownModels

_log = logging.getLogger(__name__)


class Settings:
    def __init__(
        self, home: Path, registry: Registry, overrides: Mapping[str, Any], models: KnownModels | None = None
    ) -> None:
        self.home = home
        self.registry = registry
        self.config = Config()
        self.usable = False
        """Whether any configuration was accepted."""
        self.problems: tuple[Problem, ...] = ()
        """Why the latest edit was not."""
        self._library = Library(home)
        self._overrides = overrides
        self._models = models
        self._edited = asyncio.Event()

    def next_edit(self) -> asyncio.Event:
        """Set once the next configuration was taken or refused."""
        return self._edited

    async def check(self, raw: Any) -> Config:
        """Validate a row's `config` without applying it. Raises `ConfigError`."""
        if self._overrides and isinstance(raw or {}, Mapping):
            raw = {**(raw or {}), **self._overrides}
        config = parse_config(raw)
        if problems := self.registry.problems(config):
            raise ConfigError(problems)
        return config

    async def lacks_templates(self, config: Config) -> list[Problem]:
        """A warning if only projects could supply templates. It is no error, because any project may do so."""
        if config.templates or config.import_from or starter_entries(config) or self._overrides:
            return []
        catalog = await asyncio.to_thread(self._library.catalog, config, None)
        return [] if catalog.entries else [*catalog.problems, problem("no-template", ("templates",), "warning")]

    async def apply(self, raw: Any) -> None:
        """A bad configuration leaves the last good one in force."""
        try:
            config = await self.check(raw)
            self.registry.configure(config)
        except ConfigError as error:
            self.problems = error.problems
        else:
            self.config, self.usable, self.problems = config, True, ()
            for warning in await self.lacks_templates(config):
                _log.warning("%s", warning)
        self._edited.set()
        self._edited = asyncio.Event()

    async def catalog(self, project: str | None) -> Catalog:
        config = self.config
        catalog = await asyncio.to_thread(self._library.catalog, config, Path(project) if project else None)
        return await self._models.complete(catalog, config) if self._models else catalog
