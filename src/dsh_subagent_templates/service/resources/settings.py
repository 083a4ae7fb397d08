"""The configuration in force, and the templates that it gives a project."""

import asyncio
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...backends import Registry
from ...checkouts import Checkouts
from ...core.config.catalog import Catalog, starter_entries
from ...core.config.models import Config
from ...core.config.problems import problem
from ...core.config.validation import parse_config
from ...core.errors import CallError, ConfigError, Problem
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
        self._checkouts = Checkouts.in_home(home)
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
        catalog = await asyncio.to_thread(lambda: self._library.catalog(config, self._users_folder(project)))
        return await self._models.complete(catalog, config) if self._models else catalog

    async def hold_guards(self, project: str) -> None:
        """Before a child that can write starts: from now on, only the user can lift the project's guards."""

        def hold() -> None:
            if folder := self._users_folder(project):
                self._library.hold_guards(self.config, folder)

        try:
            await asyncio.to_thread(hold)
        except (OSError, ConfigError) as error:
            raise CallError(f"The project's guards could not be recorded, so nothing was started: {error}") from None

    def _users_folder(self, project: str | None) -> Path | None:
        """A child can edit the files in its checkout, so its helpers get those of the project itself."""
        if not project:
            return None
        if (checkout := self._checkouts.around(Path(project))) is None:
            return Path(project)
        record = checkout.record
        return record.origin.line[-1].top / record.origin.line[-1].subfolder if record else None
