"""Keeps a child from widening a template through a file of the project that needs no trust.

Those are plain template files, another tool's agents and settings, and a folder of the user's in the project. What
they give is recorded before a child that can write starts. From then on, wider rights wait for the user's trust.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import ValidationError

from ...core.config.catalog import ROW, Entry
from ...core.config.ceilings import allowance, capped
from ...core.config.models import Template
from ...core.config.project import UNTRUSTED, Project
from ...core.config.trust import REMEDY, Ask, Terms, Trust
from ...core.config.widening import WORDING_KEYS, widened_keys
from ...core.errors import Problem
from .choosing import Choice, model_names, rights_of


@dataclass(frozen=True)
class Group:
    """The templates of the project, of one other tool, or of one folder of the user's."""

    name: str
    entries: Mapping[str, Entry]
    digest: str | None = None
    """Of the project's files. While it stays the same, any change was the user's. None for a folder."""
    in_reach: bool = True
    """Whether a child in this project can change them."""

    @property
    def is_folder(self) -> bool:
        """A folder's templates may run commands and apply in every project, so even a new one waits, everywhere."""
        return self.digest is None


@dataclass(frozen=True)
class Holder:
    _project: Project
    _trust: Trust
    _choices: Mapping[str, Choice]

    def hold(self, group: Group) -> Ask | None:
        """Blocks each id that the group has widened. Returns what to record, which is untrusted if any is blocked."""
        in_force = self._trust.in_force()
        records = [it for it in self._trust.records if it.name == group.name and it.held]
        if not (group.in_reach or records):
            return None
        now = {id_: _terms(entry, group.digest) for id_, entry in group.entries.items()}
        kept, notes = dict(now), list[str]()
        for record in (it for it in records if it in in_force or group.is_folder):
            held, is_here = record.held["templates"], record in in_force
            for id_ in dict.fromkeys([*held, *now]):
                if change := self._widening(group, id_, held.get(id_)):
                    self._block(id_, self._cause(id_, group, change, None if is_here else record.top))
                    notes += [change] * is_here
                if is_here and (change or id_ not in now):
                    kept.pop(id_, None)
                    kept |= {id_: held[id_]} if id_ in held else {}
        is_recorded = any(it in in_force for it in records)
        if not (is_recorded or (group.in_reach and (now or group.is_folder))):
            return None
        guards, held = {"templates": now}, {"templates": kept}
        return Ask(group.name, "", {}, not notes, {}, guards, held, tuple(notes), is_summed_up=True)

    def hold_bans(self, name: str, bans: list[str], ids: list[str]) -> Ask:
        """Blocks the templates with these ids if a ban has gone from the settings of the agent that they run on."""
        lost = list(dict.fromkeys(it for held in self._trust.held(name) for it in held["bans"] if it not in bans))
        for id_ in ids if lost else ():
            message = f"This project's settings for `{name}` no longer say {lost[0][:500]}. To accept that, {REMEDY}"
            self._block(id_, Problem(message, code=UNTRUSTED))
        notes = tuple(f"no longer has {ban}" for ban in lost)
        guards, held = ({"bans": it} if it else {} for it in (bans, [*bans, *lost]))
        return Ask(name, "", {}, not lost, {}, guards, held, notes, is_summed_up=True)

    def _widening(self, group: Group, id_: str, held: Terms | None) -> str | None:
        """What the template would gain over `held`. If the group has lost it, that is whatever would stand in."""
        choice = self._choices.get(id_)
        if choice is None or (choice.entry and choice.entry.source == ROW):
            return None
        if id_ not in group.entries and any(ask.trusted and ask.terms for ask in choice.asks):
            return None  # the user has trusted what stands in
        if (entry := group.entries.get(id_) or choice.entry) is None:
            return None
        now = _terms(entry, group.digest)
        if held is None:
            return f"would add the template `{id_}`: {json.dumps(now['rights'])}" if group.is_folder else None
        if now == held or (not group.is_folder and held["digest"] == group.digest):
            return None
        keys = self._widened_keys(entry.template, held["rights"])
        new, old = now["rights"], held["rights"]
        if now["models"] != held["models"] and "model" not in keys:
            keys, new, old = [*keys, "model"], new | {"model": now["models"]}, old | {"model": held["models"]}
        changes = [f"{key}: {json.dumps(new.get(key))} (was {json.dumps(old.get(key))})" for key in keys]
        return f"would give `{id_}` wider rights or another route: {'; '.join(changes)}" if keys else None

    def _widened_keys(self, new: Template, rights: Terms) -> list[str]:
        try:
            old = Template.model_validate({**new.model_dump(include=set(WORDING_KEYS), exclude_none=True), **rights})
        except ValidationError:  # recorded by a release with other keys
            return list(rights)
        keys, defaults = widened_keys(new, old), self._project.default_budget
        if capped(new.budget, defaults, allowance(old.budget, defaults)) != new.budget:
            keys.append("budget")
        # A check passes more easily if its tests are hidden from it.
        if "hide" not in keys and new.hide != old.hide and self._project.checks(new):
            keys.append("hide")
        return keys

    def _cause(self, id_: str, group: Group, change: str, elsewhere: str | None) -> Problem:
        where = f" in {elsewhere}" if elsewhere else ""
        message = f"has changed since a subagent could edit it, and {change[:500]}. To accept that, {REMEDY}{where}"
        if group.is_folder:
            return Problem(message, file=group.name, code=UNTRUSTED)
        entry = group.entries.get(id_) or self._choices[id_].entry
        file = entry.source if entry and entry.from_file else None
        return Problem(f"a file of this project (`{group.name}`) {message}", file=file, code=UNTRUSTED)

    def _block(self, id_: str, cause: Problem) -> None:
        choice = self._choices[id_]
        choice.entry, choice.block = None, cause
        choice.problems.append(cause)


def _terms(entry: Entry, digest: str | None) -> Terms:
    return {"rights": rights_of(entry.template), "models": list(model_names(entry)), "digest": digest}
