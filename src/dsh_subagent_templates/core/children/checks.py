"""Refuses bad calls, saying what would be right."""

from .. import limits, tool_names
from ..config.catalog import Catalog, Entry
from ..config.problems import nearest
from ..config.project import refusal
from ..errors import CallError
from ..wording import quote

_IDS_SHOWN = 12


def check_name(name: str) -> None:
    if len(name) > limits.NAME_CHARS:
        raise CallError(
            f"`name` has {len(name):,} characters; the limit is {limits.NAME_CHARS}. Use a few words.",
            code="long-name",
            subject=str(limits.NAME_CHARS),
        )
    if not any(char.isprintable() and not char.isspace() for char in name):
        raise CallError('`name` is blank. Give the subagent a short name, such as "api-review".', code="bad-name")
    _size("name", name)
    if name == "*":
        raise CallError(
            f'`name` cannot be "*", which means all to {tool_names.DELETE}. Choose another.', code="bad-name"
        )


def check_text(what: str, text: str) -> None:
    if not text.strip():
        raise CallError(f"`{what}` is blank. Write out what you want to say.", code="blank")
    if _size(what, text) > limits.MESSAGE_BYTES:
        raise CallError(
            f"`{what}` is over the limit of 1 MiB. Put the bulk in a file and give its path.", code="long-text"
        )


def _size(what: str, text: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError:
        raise CallError(f"`{what}` holds half of a surrogate pair. Pass well-formed text.") from None


def find_template(catalog: Catalog, id_: str) -> Entry:
    if entry := catalog.entries.get(id_):
        return entry
    if cause := catalog.blocked.get(id_) or catalog.project.fault:
        raise refusal(id_[: limits.NAME_CHARS], cause)
    if len(catalog.entries) <= _IDS_SHOWN and not nearest(id_, catalog.entries):
        ids = list(catalog.entries)
        hint = f"The ids are: {', '.join(ids) or 'none'}."
    elif ids := nearest(id_, catalog.entries, 5):
        hint = f"The nearest ids are: {', '.join(ids)}."
    else:
        hint = f"Find one with {tool_names.LIST_TEMPLATES}."
    raise CallError(f"There is no template {quote(id_[:100])}. {hint}", code="no-template", subject=", ".join(ids))
