"""A release's surface is a flat mapping of named facts. This says when today's facts break a release's."""

import json
from pathlib import Path

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json"))


def recorded(release, part):
    return json.loads((release / "surface.json").read_text("utf-8"))[part]


def breaks(then, now):
    """Each fact that is gone or has changed in a way that a user of the release would notice."""
    return [
        f"{name}: was {old!r}, " + (f"is {now[name]!r}" if name in now else "is gone")
        for name, old in then.items()
        if name not in now or not _holds(name, old, now[name])
    ]


def _holds(name, old, new):
    """A fact's last word says which way it may move. Any other must stay as it is."""
    match name.rpartition(" ")[2]:
        case "requires":
            return set(new) <= set(old)
        case "offers":
            return all(item in new for item in old)
        case "values" if old == 1:
            return new in (1, -1)  # any number of values includes one
        case "limits":
            old = {"minimum": old["exclusiveMinimum"], **old} if "exclusiveMinimum" in old else old
            return all(key in old and _no_tighter(key, old[key], limit) for key, limit in new.items())
    return old == new


def _no_tighter(key, old, new):
    if key == "pattern":
        return new == old
    return new <= old if "min" in key.lower() else new >= old
