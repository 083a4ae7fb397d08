"""Chooses among the definitions of one id, so that a project's file gains nothing that the user has not trusted."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from pydantic.alias_generators import to_camel

from ...core.config.catalog import ROW, STARTER, Entry
from ...core.config.ceilings import allowance, capped
from ...core.config.models import Template
from ...core.config.project import UNTRUSTED, Project
from ...core.config.trust import REMEDY, Ask, Terms, Trust
from ...core.config.widening import WORDING_KEYS, widened_keys
from ...core.errors import Problem
from ..syntax.document import FileEntry

_NEED_NO_TRUST = {to_camel(key) for key in WORDING_KEYS}


@dataclass(frozen=True)
class Candidate:
    """One definition of an id."""

    source: str
    entry: Entry | None
    """None if the file was refused."""
    errors: tuple[Problem, ...] = ()
    """Why it was refused or, if it has an entry, what it needs trust for."""
    name: str | None = None
    """For a project's file, its path from the project's top."""
    is_part: bool = False
    """It is the user's own part of an agent that the project's settings have changed."""


@dataclass
class Choice:
    """The entry that an id stands for or, with `block`, why it stands for none."""

    entry: Entry | None = None
    block: Problem | None = None
    problems: list[Problem] = field(default_factory=list)
    asks: list[Ask] = field(default_factory=list)


@dataclass(frozen=True)
class Chooser:
    _project: Project
    _trust: Trust

    def choose(self, id_: str, candidates: Sequence[Candidate], gone: Sequence[str]) -> Choice:
        """`candidates` come strongest first. `gone` names the project's files that used to define this id."""
        choice = Choice()
        if _is_the_users_word(candidates):
            choice.entry = candidates[0].entry
            choice.problems += [error for other in candidates if other.entry for error in other.errors]
        else:
            waiting = [*(self._gone(name, id_, choice) for name in gone), *self._climb(candidates, choice)]
            # A file that waits for trust blocks its id, or another file of the project could stand in for it.
            choice.block = waiting[-1] if waiting else choice.block
            choice.entry = None if choice.block else choice.entry
        choice.problems += _losers(id_, candidates, choice)
        return choice

    def _climb(self, candidates: Sequence[Candidate], choice: Choice) -> Iterator[Problem]:
        """Lets each candidate replace the weaker ones, and yields why some must wait for trust."""
        vouched = None
        for candidate in reversed(candidates):
            if candidate.entry is None:
                choice.entry, choice.block = None, candidate.errors[0]
            elif candidate.name is None:
                choice.entry, choice.block = candidate.entry, None
            elif cause := self._of_project(candidate, candidate.entry, candidate.name, vouched, choice):
                yield cause
                vouched = candidate  # as it will be once it is trusted, so that one `trust` settles the id
                continue
            if candidate.name is None or (choice.entry and not choice.entry.untrusted):
                vouched = candidate

    def _of_project(
        self, candidate: Candidate, entry: Entry, name: str, vouched: Candidate | None, choice: Choice
    ) -> Problem | None:
        """Makes a project's file the choice, or returns why it must wait. `vouched` is what it would replace."""
        template, defaults = entry.template, self._project.default_budget
        ceiling = allowance(vouched.entry.template.budget if vouched and vouched.entry else None, defaults)
        budget = capped(template.budget, defaults, ceiling)
        notes = [*self._widening(entry, vouched), *self._hiding(template)]
        before, rights = self._trust.before(name, template.id), rights_of(template)
        is_bound = bool(candidate.errors or notes or before)
        wants = candidate.errors or notes or budget != template.budget or rights == before
        terms = rights if wants else {}
        trusted = self._trust.accepts(name, template.id, terms)
        if terms or before:
            guards = {"verify": template.verify} if template.verify else {}
            held = guards or {key: before[key] for key in ("verify",) if key in before}
            notes += ["has a larger budget than yours"] * (budget != template.budget)
            choice.asks.append(Ask(name, template.id, terms, trusted, before, guards, held, tuple(notes)))
        if trusted:
            choice.entry, choice.block = entry if terms else replace(entry, untrusted=True), None
        elif not is_bound:
            choice.entry = replace(entry, template=template.model_copy(update={"budget": budget}), untrusted=True)
            choice.block = None
            message = f"is lowered to yours until you trust this file: {REMEDY}"
            choice.problems.append(Problem(message, "warning", ("budget",), entry.source, 1, code=UNTRUSTED))
        else:
            what = " and ".join(notes) or "is not trusted as it is now"
            errors = candidate.errors or [Problem(f"{what}: {REMEDY}", file=entry.source, line=1)]
            choice.problems += errors
            return replace(errors[0], code=UNTRUSTED)
        return None

    def _widening(self, entry: Entry, vouched: Candidate | None) -> list[str]:
        if vouched is None:
            return []
        other = f"the starter `{entry.template.id}`" if vouched.source == STARTER else vouched.source
        other = f"the agent of {other}, through this project's settings," if vouched.is_part else other
        if vouched.entry is None:
            return [f"would replace {other}, which cannot be read"]
        keys = widened_keys(entry.template, vouched.entry.template)
        # A model without an alias gets its route later, if DSH knows that model.
        if model_names(entry) != model_names(vouched.entry) and "model" not in keys:
            keys.append("model")
        listed = ", ".join(f"`{key}`" for key in keys)
        return [f"would replace {other} with wider rights or another route ({listed})"] if keys else []

    def _hiding(self, template: Template) -> list[str]:
        return ["would hide files from its check"] if template.hide and self._project.checks(template) else []

    def _gone(self, name: str, id_: str, choice: Choice) -> Problem:
        before = self._trust.before(name, id_)
        held = {key: before[key] for key in ("verify",) if key in before}
        choice.asks.append(Ask(name, id_, {}, False, before, {}, held))
        message = f"gave the template `{id_}`, and no longer does: restore it, or {REMEDY}"
        choice.problems.append(Problem(message, file=os.path.join(self._trust.site.top, name), code=UNTRUSTED))  # noqa: PTH118
        return choice.problems[-1]


def _is_the_users_word(candidates: Sequence[Candidate]) -> bool:
    """Whether the strongest definition is the user's own, and comes before all that the project could say."""
    if not candidates or candidates[0].entry is None or candidates[0].name is not None:
        return False
    return candidates[0].source == ROW or any(candidate.name is not None for candidate in candidates)


def rights_of(template: Template) -> Terms:
    return {key: value for key, value in template.dump().items() if key not in _NEED_NO_TRUST}


def model_names(entry: Entry) -> tuple[str, ...]:
    return entry.unaliased.names if isinstance(entry, FileEntry) and entry.unaliased else ()


def _losers(id_: str, candidates: Sequence[Candidate], choice: Choice) -> list[Problem]:
    """Says of each definition that is not used why it is not."""
    if len(candidates) < 2:
        return []
    first, problems = candidates[0], list[Problem]()
    owner = "the configuration" if first.source == ROW else first.source
    for other in candidates[1:]:
        if other.entry is None or other.is_part or (first.entry and _is_same(first.entry, other.entry)):
            continue
        if other.source != STARTER:
            message = f"not used, because {owner} also has the id `{id_}`: rename one to use both"
            problems.append(Problem(message, "warning", file=other.source, line=1))
        elif choice.entry is None:
            problems.append(Problem(f"the starter `{id_}` does not stand in for it", "info", file=first.source))
        elif choice.entry.from_file:
            problems.append(Problem(f"replaces the starter template `{id_}`", "info", file=first.source))
    return problems


def _is_same(one: Entry, other: Entry) -> bool:
    return (one.source, one.template.name) == (other.source, other.template.name)
