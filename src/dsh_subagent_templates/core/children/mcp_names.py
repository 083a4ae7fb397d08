"""DSH renames an MCP tool whose name is long or has odd characters. These let a filter name such a tool anyway."""

import hashlib
import re

from ..tool_names import MCP_PREFIX

_LONGEST = 64
_DIGITS = 12
_KEPT = _LONGEST - _DIGITS - 1
_DIGEST = f"_[0-9a-f]{{{_DIGITS}}}"


def renamed(name: str) -> list[str]:
    """What DSH calls the tool `mcp__SERVER__TOOL`. Empty if DSH keeps that name, or if `name` is a pattern."""
    server, separator, tool = name.removeprefix(MCP_PREFIX).partition("__")
    plain = _plain(name)
    if not name.startswith(MCP_PREFIX) or not separator or "*" in name or (plain == name and len(name) <= _LONGEST):
        return []
    digest = hashlib.sha256(f"{server}\0{tool}".encode(errors="replace")).hexdigest()
    return [f"{plain[:_KEPT]}_{digest[:_DIGITS]}"]


def possible_renamings(entry: str) -> list[str]:
    """Regular expressions for every renamed tool that an entry of `deny` may mean.

    A long name loses its end, so a tool whose name was cut counts as soon as its beginning fits the entry.
    """
    parts = [_plain(part) for part in re.split(r"\*+", entry)]
    head, is_pattern = parts[0], len(parts) > 1
    if not (head.startswith(MCP_PREFIX) or (is_pattern and MCP_PREFIX.startswith(head))):
        return []
    whole = f"(?={MCP_PREFIX}){'.*'.join(parts)}{_DIGEST}"
    cut = f"(?={MCP_PREFIX}.{{{_KEPT - len(MCP_PREFIX)}}}{_DIGEST}$){head[:_KEPT]}.*"
    return [whole, cut] if is_pattern or len(head) > _KEPT else [whole]


def _plain(text: str) -> str:
    """Replaces odd characters as DSH does, which counts in UTF-16 and so takes an emoji for two."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda odd: "__" if ord(odd[0]) > 0xFFFF else "_", text)
