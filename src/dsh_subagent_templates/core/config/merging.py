"""Joins a draft with what was saved since the draft began, by template and by key."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from .raw import pair_up, same

Side = Literal["mine", "theirs"]
Place = tuple[str, ...]
"""Like a path, but with a template's id in place of its index."""

_ABSENT: Any = object()


@dataclass(frozen=True)
class Clash:
    """Both sides changed one value, differently. None is a removal."""

    place: Place
    mine: Any
    theirs: Any

    @property
    def name(self) -> str:
        return json.dumps(self.place, ensure_ascii=False)


def merge(
    base: dict[str, Any], mine: dict[str, Any], theirs: dict[str, Any], prefer: Mapping[str, Side] = {}
) -> tuple[dict[str, Any], list[Clash]]:
    """The merged configuration and its open clashes, where `mine` stands for now. `prefer` settles clashes by name."""
    merger = _Merger(prefer)
    return merger.value(base, mine, theirs, ()), merger.clashes


@dataclass
class _Merger:
    prefer: Mapping[str, Side]
    clashes: list[Clash] = field(default_factory=list)

    def value(self, base: Any, mine: Any, theirs: Any, place: Place) -> Any:
        if same(base, theirs) or same(mine, theirs):
            return mine
        if same(base, mine):
            return theirs
        # A row's key goes with its last entry, so removing that entry says nothing against another's new one.
        sides = [side for side in (mine, theirs) if side is not _ABSENT or len(place) > 1]
        if all(isinstance(side, dict) for side in sides):
            base, mine, theirs = (side if isinstance(side, dict) else {} for side in (base, mine, theirs))
            return self._keys(base, mine, theirs, place) or (_ABSENT if place else {})
        if place == ("templates",) and all(isinstance(side, list) for side in sides):
            return self._templates(*(side if isinstance(side, list) else [] for side in (base, mine, theirs)))
        clash = Clash(place, *(None if side is _ABSENT else side for side in (mine, theirs)))
        if clash.name not in self.prefer:
            self.clashes.append(clash)
        return theirs if self.prefer.get(clash.name) == "theirs" else mine

    def _keys(self, base: dict[str, Any], mine: dict[str, Any], theirs: dict[str, Any], place: Place) -> dict[str, Any]:
        merged = {
            key: self.value(base.get(key, _ABSENT), mine.get(key, _ABSENT), theirs.get(key, _ABSENT), (*place, key))
            for key in {**mine, **theirs}
        }
        return {key: value for key, value in merged.items() if value is not _ABSENT}

    def _templates(self, base: list[Any], mine: list[Any], theirs: list[Any]) -> list[Any]:
        old, my, their = dict[object, Any](enumerate(base)), _by_origin(base, mine), _by_origin(base, theirs)
        lead, other = (my, their) if _reordered(my) else (their, my)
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


def _by_origin(base: list[Any], side: list[Any]) -> dict[object, Any]:
    """Each template by its index in `base` or, for a new template, by its id."""
    found: dict[object, Any] = {}
    for template, index in zip(side, pair_up(base, side), strict=True):
        origin: object = (
            repr(template.get("id") if isinstance(template, dict) else template) if index is None else index
        )
        found[object() if origin in found else origin] = template
    return found


def _reordered(side: Mapping[object, Any]) -> bool:
    indices = [origin for origin in side if isinstance(origin, int)]
    return indices != sorted(indices)
