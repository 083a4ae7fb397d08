"""Joins a draft with what was saved since the draft began, by template and by key."""

import hashlib
import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from .catalog import starter_entries
from .models import Config
from .raw import fingerprint, pair_by, same

Side = Literal["mine", "theirs"]
Place = tuple[str, ...]
"""Like a path, but with a template's id in place of its index."""

ORDER: Place = ("templates", "[order]")
"""The place of a clash about the order of the templates."""

_ABSENT: Any = object()
_STARTERS = {entry.template.id: entry.template.dump() for entry in starter_entries(Config(), in_repository=True)}
# The keys by which a template is recognised after an edit, the surest sign first.
_IDENTITIES = ("id name description", "id name", "id description", "name description", "id", "name", "description")


@dataclass(frozen=True)
class Clash:
    """Both sides changed one value, differently. None is a value that is not there."""

    place: Place
    was: Any
    mine: Any
    theirs: Any

    @property
    def name(self) -> str:
        """Changes with either value, so that an answer counts only for the values that the person saw."""
        return hashlib.sha256(fingerprint([list(self.place), self.mine, self.theirs]).encode()).hexdigest()


def merge(
    base: dict[str, Any], mine: dict[str, Any], theirs: dict[str, Any], prefer: Mapping[str, Side] = {}
) -> tuple[dict[str, Any], list[Clash]]:
    """The merged configuration and its open clashes, where `mine` stands for now. `prefer` settles clashes by name."""
    merger = _Merger(prefer, _STARTERS if has_starters(base) or (has_starters(mine) and has_starters(theirs)) else {})
    sides = (base, mine, theirs)
    if not all(isinstance(side.get("starters"), bool | None) for side in sides):
        return merger.value(*sides, ()), merger.clashes
    # Adding the first template writes `starters: true` and changes nothing, so what counts is the key's effect.
    written = (theirs if base.get("starters") is mine.get("starters") else mine).get("starters")
    offered = has_starters(theirs if has_starters(base) == has_starters(mine) else mine)
    base, mine, theirs = (_with_starters(side, written) for side in sides)
    merged = merger.value(base, mine, theirs, ())
    return merged if has_starters(merged) == offered else _with_starters(merged, offered), merger.clashes


def has_starters(config: dict[str, Any]) -> bool:
    return config.get("templates") is None if config.get("starters") is None else bool(config["starters"])


def template_ids(config: dict[str, Any]) -> set[str]:
    """The ids of the templates that a configuration gives, the starters included."""
    own = {str(it.get("id")) for it in templates_of(config) if isinstance(it, dict)}
    return own.union(_STARTERS) if has_starters(config) else own


def templates_of(config: dict[str, Any]) -> list[Any]:
    return config["templates"] if isinstance(config.get("templates"), list) else []


def versions(old: Sequence[Any], new: Sequence[Any]) -> list[int | None]:
    """For each template of `new`, the index of the template of `old` that it is a version of.

    Templates that are merely alike are not paired, or an edit of a removed template would land on its successor.
    """

    def identity(keys: list[str]) -> Callable[[Any], Hashable]:
        return lambda it: repr([it[key] for key in keys]) if isinstance(it, dict) and all(map(it.get, keys)) else None

    return pair_by(old, new, [fingerprint, *(identity(keys.split()) for keys in _IDENTITIES)])


@dataclass
class _Merger:
    prefer: Mapping[str, Side]
    starters: Mapping[str, Any]
    """What a starter was before either side changed it, by id."""
    clashes: list[Clash] = field(default_factory=list)

    def value(self, base: Any, mine: Any, theirs: Any, place: Place) -> Any:
        if same(base, theirs) or same(mine, theirs):
            return mine
        if same(base, mine):
            return theirs
        # A row's key goes with its last entry, so removing that entry says nothing against another's new one.
        sides = [side for side in (mine, theirs) if side is not _ABSENT or len(place) > 1]
        # Two new pools or servers have only their name in common, and must not be fused.
        namesakes = len(place) == 2 and base is _ABSENT
        if all(isinstance(side, dict) for side in sides) and not namesakes:
            base, mine, theirs = (side if isinstance(side, dict) else {} for side in (base, mine, theirs))
            return self._keys(base, mine, theirs, place) or (_ABSENT if place else {})
        if place == ("templates",) and all(isinstance(side, list) for side in sides):
            return self._templates(*(side if isinstance(side, list) else [] for side in (base, mine, theirs)))
        return theirs if self._ask(place, base, mine, theirs) == "theirs" else mine

    def _ask(self, place: Place, *values: Any) -> Side:
        clash = Clash(place, *(None if value is _ABSENT else value for value in values))
        if clash.name not in self.prefer:
            self.clashes.append(clash)
        return self.prefer.get(clash.name, "mine")

    def _keys(self, base: dict[str, Any], mine: dict[str, Any], theirs: dict[str, Any], place: Place) -> dict[str, Any]:
        merged = {
            key: self.value(base.get(key, _ABSENT), mine.get(key, _ABSENT), theirs.get(key, _ABSENT), (*place, key))
            for key in {**mine, **theirs}
        }
        return {key: value for key, value in merged.items() if value is not _ABSENT}

    def _templates(self, base: list[Any], mine: list[Any], theirs: list[Any]) -> list[Any]:
        old, my, their = dict[object, Any](enumerate(base)), self._by_origin(base, mine), self._by_origin(base, theirs)
        old |= {id_: starter for id_, starter in self.starters.items() if id_ in my and id_ in their}
        lead, other = (my, their) if self._leading(base, my, their) == "mine" else (their, my)
        order, at = list(lead), 0
        for origin in other:
            if origin not in lead:  # this template goes after its predecessor on its own side
                order.insert(at, origin)
            at = order.index(origin) + 1
        merged = []
        for origin in order:
            was, now_mine, now_theirs = (side.get(origin, _ABSENT) for side in (old, my, their))
            name = next((str(it.get("id")) for it in (now_mine, now_theirs) if isinstance(it, dict)), str(origin))
            merged.append(self.value(was, now_mine, now_theirs, ("templates", name)))
        return [template for template in merged if template is not _ABSENT]

    def _leading(self, base: list[Any], my: Mapping[object, Any], their: Mapping[object, Any]) -> Side:
        """The side whose order of the templates holds."""
        shared = [origin for origin in range(len(base)) if origin in my and origin in their]
        mine, theirs = ([it for it in side if isinstance(it, int) and it in my and it in their] for side in (my, their))
        if mine == shared:
            return "theirs"
        if theirs in (shared, mine):
            return "mine"
        return self._ask(ORDER, *(", ".join(_title(my[it]) for it in order) for order in (shared, mine, theirs)))

    def _by_origin(self, base: list[Any], side: list[Any]) -> dict[object, Any]:
        """Each template by its index in `base`, by its id if it is a changed starter, or else by all that it holds.

        So two new templates that share an id both stay, and the check of the draft asks for another id.
        """
        found: dict[object, Any] = {}
        for template, index in zip(side, versions(base, side), strict=True):
            id_ = str(template.get("id")) if isinstance(template, dict) else ""
            origin: object = index if index is not None else id_ if id_ in self.starters else fingerprint(template)
            found[object() if origin in found else origin] = template
        return found


def _with_starters(config: dict[str, Any], value: bool | None) -> dict[str, Any]:
    if value is None:
        return {key: it for key, it in config.items() if key != "starters" or it is None}
    return {**config, "starters": value}


def _title(template: Any) -> str:
    return str(template.get("name") or template.get("id")) if isinstance(template, dict) else json.dumps(template)
