"""Decides whether the user has trusted what a project's file asks for.

Trust is given to values, not to files, so a change to those values needs trust again. A record also holds the guards
that children have worked under. A child can edit or delete a project's files, and a guard must not go with them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from .models import Model

Terms = dict[str, Any]
"""What one file asks for, in its JSON form."""

REMEDY = "read what it asks for with `dsh-subagents trust`, which a person must run"


@dataclass(frozen=True)
class Site:
    """Where a session works, as resolved paths."""

    folder: str
    top: str
    """The top of the worktree. Outside a repository, it is `folder`."""
    repository: str
    """The same for all the worktrees of one repository."""


class Record(Model):
    """What is remembered of one file in one worktree."""

    repository: str
    top: str
    name: str
    """The file's path from `top`."""
    id: str = ""
    """Set for a template, since another tool's settings file can define several."""
    trusted: Terms = Field(default_factory=dict)
    trusted_at: float = 0
    held: Terms = Field(default_factory=dict)
    """The guards that stay in force until the user trusts a version without them."""
    folders: tuple[str, ...] = ()
    """Where sessions have started children under those guards."""


@dataclass(frozen=True)
class Ask:
    """What a file asks for now. Its terms are empty if it asks for nothing any more, or is gone."""

    name: str
    id: str
    terms: Terms
    trusted: bool
    before: Terms = field(default_factory=dict)
    """What was trusted or held in this worktree until now."""
    guards: Terms = field(default_factory=dict)
    """The guards that the file has now."""
    held: Terms = field(default_factory=dict)
    """Those together with the guards that it had."""
    notes: tuple[str, ...] = ()
    """What else the user should know before trusting it."""
    is_summed_up: bool = False
    """The notes say all that changes, and the values are not worth showing."""

    @property
    def waits(self) -> bool:
        """Whether trusting it would change anything."""
        return not self.trusted or self.held != self.guards


@dataclass(frozen=True)
class Trust:
    """All records, as a session at one site sees them."""

    site: Site
    records: Sequence[Record] = ()

    def own(self, name: str, id_: str = "") -> Record | None:
        wanted = (self.site.top, name, id_)
        return next((it for it in self.records if (it.top, it.name, it.id) == wanted), None)

    def in_force(self) -> list[Record]:
        """This worktree's records, and those of a session in this folder before a new `.git` moved the top."""
        return [it for it in self.records if it.top == self.site.top or self.site.folder in it.folders]

    def held(self, name: str, id_: str = "") -> list[Terms]:
        return [it.held for it in self.in_force() if (it.name, it.id) == (name, id_) and it.held]

    def before(self, name: str, id_: str = "") -> Terms:
        own = self.own(name, id_)
        held = {key: value for terms in self.held(name, id_) for key, value in terms.items()}
        return held | (own.trusted if own else {})

    def accepts(self, name: str, id_: str, terms: Terms) -> bool:
        if "verify" not in terms and any("verify" in held for held in self.held(name, id_)):
            return False
        own = self.own(name, id_)
        return terms == (own.trusted if own else {}) or self._elsewhere(name, id_, terms) is not None

    def granting(self, asks: Iterable[Ask], now: float) -> list[Record]:
        """All records, once the user has trusted these terms. Only the guards that the files have now stay."""
        changed = [self._record(ask, trusted=ask.terms, trusted_at=now, held=ask.guards) for ask in asks]
        return [self._without_this_folder(it) for it in self._replacing(changed)]

    def holding(self, asks: Iterable[Ask]) -> list[Record]:
        """All records, once a child that can write is about to start under these files."""
        changed = []
        for ask in asks:
            # Trust from another worktree becomes this one's too, so that an older version cannot come back.
            other = self._elsewhere(ask.name, ask.id, ask.terms) if ask.trusted else None
            taken = {"trusted": other.trusted, "trusted_at": other.trusted_at} if other else {}
            if ask.held or taken or self.own(ask.name, ask.id):
                changed.append(self._record(ask, held=ask.held, **taken))
        return self._replacing(changed)

    def revoking(self) -> list[Record]:
        """All records but those of this repository."""
        return [
            self._without_this_folder(it)
            for it in self.records
            if it.repository != self.site.repository and it.top != self.site.top
        ]

    def _elsewhere(self, name: str, id_: str, terms: Terms) -> Record | None:
        """Trust in these very terms that was given in another worktree, later than any that was given here."""
        own = self.own(name, id_)
        wanted, since = (self.site.repository, name, id_, terms), own.trusted_at if own else 0
        found = (it for it in self.records if (it.repository, it.name, it.id, it.trusted) == wanted)
        return next((it for it in found if terms and it.trusted_at > since), None)

    def _record(self, ask: Ask, **changes: Any) -> Record:
        site = self.site
        own = self.own(ask.name, ask.id) or Record(repository=site.repository, top=site.top, name=ask.name, id=ask.id)
        return own.model_copy(update={"folders": tuple(sorted({*own.folders, site.folder})), **changes})

    def _replacing(self, changed: Iterable[Record]) -> list[Record]:
        return list({(it.top, it.name, it.id): it for it in (*self.records, *changed)}.values())

    def _without_this_folder(self, record: Record) -> Record:
        """Another top's record no longer binds this folder, since the user has now decided for this top."""
        if record.top == self.site.top:
            return record
        return record.model_copy(update={"folders": tuple(it for it in record.folders if it != self.site.folder)})
