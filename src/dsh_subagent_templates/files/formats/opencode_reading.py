"""OpenCode's rules against reading certain files, its own about `.env` included, as `hide`."""

import re

from . import path_guards
from .draft import Draft
from .opencode_rules import Rule, Rules

_DEFAULTS = ("*.env", "*.env.*")
# OpenCode's `*` also matches `/`. At either end of a pattern, `hide` can say the same.
_PATTERN = re.compile(r"(?P<folders>\*\*?/)?(?P<start>\*?)(?P<middle>[^*?[\]{}$!\\]++)(?P<end>\*{0,2})")


def hide(draft: Draft, rules: Rules) -> Rules:
    """Hides the files that may not be read, and returns the rules that are left for the tool filter."""
    last = [{it.resource: it for it in dialect if _is_about_files(it)} for dialect in (rules.older, rules.newer)]
    # Only a rule with the very same pattern lifts a default, because `read: allow` is rarely meant to.
    path_guards.hide(draft, (), [it for it in _DEFAULTS if not any(it in dialect for dialect in last)])
    for rule in (rule for dialect in last for rule in dialect.values() if rule.effect != "allow"):
        path_guards.hide(rule.source, rule.key, _entries(rule.resource))
    older, newer = ([it for it in dialect if not _is_held(it)] for dialect in (rules.older, rules.newer))
    return Rules(older, newer)


def _is_about_files(rule: Rule) -> bool:
    return rule.action == "read" and _PATTERN.fullmatch(rule.resource) is not None


def _is_held(rule: Rule) -> bool:
    return _is_about_files(rule) and rule.effect != "allow"


def _entries(resource: str) -> list[str]:
    found = _PATTERN.fullmatch(resource)
    assert found
    path = found["start"] + found["middle"] + found["end"][:1]
    if not (found["folders"] or found["start"]) or "/" not in path:
        return [path]
    return [f"**/{path}", f"~/{path}"]
