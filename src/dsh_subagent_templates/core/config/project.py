"""A project's own configuration, and what it makes of a template."""

from dataclasses import dataclass, field
from posixpath import join
from typing import Self

from pydantic.alias_generators import to_camel

from ..errors import CallError, Problem
from .ceilings import capped, lowest
from .models import COMMAND_KEYS, PROJECT_FILE, Budget, ProjectConfig, Template
from .trust import REMEDY, Ask, Site, Terms, Trust

UNTRUSTED = "untrusted"
"""The code of a problem that `dsh-subagents trust` mends."""

_BUDGETS = ("budget", "treeBudget")
_GUARDS = ("verify", "hide", *_BUDGETS)


@dataclass(frozen=True)
class Project:
    """`hide` and the budgets only narrow, so they hold at once. The commands wait for the user's trust."""

    site: Site | None = None
    file: str | None = None
    """The path of `.dsh/subagents.yaml`, if the project has one."""
    written: ProjectConfig = field(default_factory=ProjectConfig)
    in_force: ProjectConfig = field(default_factory=ProjectConfig)
    """What is written, with the guards that were taken out of the file since the user last trusted it."""
    trusted: bool = True
    fault: Problem | None = None
    """Why the file cannot be used. It may hold guards, so then no template can be used either."""
    asks: tuple[Ask, ...] = ()
    """All that `dsh-subagents trust` would show: this file's terms, and those of the project's template files."""
    holds: tuple[Ask, ...] = ()
    """The rights of the templates that a child could widen through other files of the project."""
    default_budget: Budget | None = None
    """The user's, which the project's budget must not widen."""

    @classmethod
    def of(cls, written: ProjectConfig | None, trust: Trust, default_budget: Budget | None) -> Self:
        file = join(trust.site.top, PROJECT_FILE) if written else None
        written = in_force = written or ProjectConfig()
        for held in trust.held(PROJECT_FILE):
            in_force = _with_guards(in_force, ProjectConfig.model_validate(held))
        terms, before = _terms(written), trust.before(PROJECT_FILE)
        trusted = trust.accepts(PROJECT_FILE, "", terms) and _terms(in_force) == terms
        ask = Ask(PROJECT_FILE, "", terms, trusted, before, _guards(written), _guards(in_force))
        asks = (ask,) * bool(file or before)
        return cls(trust.site, file, written, in_force, trusted, asks=asks, default_budget=default_budget)

    @property
    def waiting(self) -> list[Ask]:
        """The files that `dsh-subagents trust` would change something for."""
        return [ask for ask in self.asks if ask.waits]

    def applied(self, template: Template) -> Template:
        """The template with the project's keys. Raises `CallError` if it needs any that are not trusted."""
        if obstacle := self.obstacle(template):
            raise refusal(template.id, obstacle)
        config = self.in_force
        given = {key: getattr(config, key) for key in self._open_keys(template)}
        given["hide"] = list(dict.fromkeys([*(template.hide or ()), *config.hide])) if config.hide else None
        given["budget"] = capped(template.budget, self.default_budget, config.budget)
        changes = {key: value for key, value in given.items() if value not in (None, getattr(template, key))}
        return template.model_copy(update=changes) if changes else template

    def in_place_of(self, outer: "Project", template: Template) -> Template:
        """For a child that works in this repository: its commands, where the template has those of `outer`."""
        given = outer.in_force
        taken = [key for key in COMMAND_KEYS if getattr(template, key) == getattr(given, key) is not None]
        if not (taken and self.in_force.verify and _takes_commands(template)):
            return template
        if not self.trusted:
            raise refusal(template.id, self.distrust)
        return template.model_copy(update={key: getattr(self.in_force, key) for key in taken})

    def obstacle(self, template: Template) -> Problem | None:
        """Why the template cannot be used in this project."""
        if self.fault or self.trusted:
            return self.fault
        named = {*self.asks[0].terms, *self.asks[0].before}
        takes_commands = any(to_camel(key) in named for key in self._open_keys(template))
        # A check passes more easily if its tests are hidden from it.
        hides_from_check = template.verify and self.in_force.hide
        return self.distrust if takes_commands or hides_from_check else None

    def checks(self, template: Template) -> bool:
        """Whether a child of the template has a check here."""
        return bool(template.verify or (self.in_force.verify and "verify" in self._open_keys(template)))

    @property
    def distrust(self) -> Problem:
        state = "is not trusted as it is now" if self.file else "is gone, and subagents have worked under it"
        return Problem(f"{state}: {REMEDY}", file=self._path, code=UNTRUSTED)

    @property
    def reminders(self) -> list[Problem]:
        """A warning for each guard that holds although the file no longer has it."""
        written, in_force = self.written.dump(), self.in_force.dump()
        message = "an earlier, stricter value still holds: run `dsh-subagents trust` to accept the change"
        kept = [key for key in ("hide", *_BUDGETS) if written.get(key) != in_force.get(key)]
        return [Problem(message, "warning", (key,), self._path) for key in kept]

    @property
    def _path(self) -> str:
        return join(self.site.top if self.site else "", PROJECT_FILE)

    @staticmethod
    def _open_keys(template: Template) -> list[str]:
        return [key for key in COMMAND_KEYS if _takes_commands(template) and getattr(template, key) is None]


def _takes_commands(template: Template) -> bool:
    """A read-only child has no work to check, and could not run a `setup`."""
    return template.isolation is not None and template.sandbox != "read-only"


def refusal(id_: str, cause: Problem) -> CallError:
    code = UNTRUSTED if cause.code == UNTRUSTED else "refused-file"
    text = f"Template `{id_}` cannot be used, so nothing was started. {str(cause).rstrip('.')}."
    return CallError(text, code=code, subject=cause.file or "")


def _terms(config: ProjectConfig) -> Terms:
    """A budget needs no trust, since it can only narrow."""
    return {key: value for key, value in config.dump().items() if key not in _BUDGETS}


def _guards(config: ProjectConfig) -> Terms:
    return {key: value for key, value in config.dump().items() if key in _GUARDS}


def _with_guards(config: ProjectConfig, held: ProjectConfig) -> ProjectConfig:
    lost = [entry for entry in held.hide or () if entry not in (config.hide or ())]
    changes = {
        "verify": config.verify or held.verify,
        "hide": [*(config.hide or ()), *lost] if lost else config.hide,
        "budget": lowest(config.budget, held.budget),
        "tree_budget": lowest(config.tree_budget, held.tree_budget),
    }
    return config.model_copy(update=changes)
