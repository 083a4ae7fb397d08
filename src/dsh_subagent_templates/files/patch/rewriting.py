"""Makes a YAML text mean something else, by changing as little of it as possible.

A library's own round trip lays the whole file out anew. So the new text is pieced together from slices of the
old one, and only new values are rendered.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...core.config.raw import pair_up, same
from .rendering import inline, item_lines, pair_lines
from .spans import Entry, Layout, Span

_REST_OF_LINE = re.compile(r"[^\r\n]*")
_COMMENT = re.compile(r"[ \t]+#[^\r\n]*")
_SPACES = re.compile(r" ++(?!#)")
_COMMA = re.compile(r"(?:\s|#.*)*+,")
_BLANK_REST = re.compile(r"[ \t]*(#[^\r\n]*)?(\r?\n|\Z)")

Piece = slice | str
"""A slice of the old text, or new text."""


@dataclass(frozen=True)
class _Splice:
    start: int
    end: int
    pieces: Sequence[Piece] = ()


@dataclass(frozen=True)
class _Wanted:
    """An entry of the new text, with the entry of the old text that it comes from."""

    key: str | None
    value: Any
    was: Entry | None


def rewrite(text: str, old: list[Any], new: list[Any]) -> str:
    """Edits `text`, which now means the list `old`, so that it means the list `new`."""
    return _Rewriter(text).rewrite(old, new)


class _Rewriter:
    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._layout = Layout(text)
        self._changed: set[Span] = set()

    def rewrite(self, old: list[Any], new: list[Any]) -> str:
        root = self._layout.read(old)
        if old:
            splices = self._value(Entry(root.start, root.start, root), new, in_flow=True)
        else:
            lines = [line for row in new for line in item_lines(row)]
            fresh_line = "" if self._column(root.start) == 0 else self._newline
            splices = [_Splice(root.start, root.end, [fresh_line + self._joined(lines, 0)])]
        return self._linked(_spliced(0, len(self._text), splices))

    def _value(self, entry: Entry, value: Any, *, in_flow: bool) -> list[_Splice]:
        span = entry.span
        if same(span.value, value):
            return []
        self._changed.add(span)
        if not span.entries or type(value) is not type(span.value) or not (value or span.block):
            return self._replace(entry, value, in_flow=in_flow)
        if not value:  # the comments of an emptied collection stay
            opening = next((mark.end for mark in self._layout.marks if mark.span is span), entry.head)
            return [_Splice(opening, opening, [f" {inline(value)}"]), *map(self._remove_lines, span.entries)]
        wanted = _wanted(span.entries, span.value, value)
        return self._block(span.entries, wanted) if span.block else self._flow(span.entries, wanted)

    def _replace(self, entry: Entry, value: Any, *, in_flow: bool) -> list[_Splice]:
        span = entry.span
        if in_flow:
            return [_Splice(span.start, span.end, [" " * (span.start == span.end) + inline(value)])]
        first, *rest = pair_lines("_", value) if entry.key else item_lines(value)
        opening = first[2:] if entry.key else first[1:]
        if not rest and not span.block and entry.head < span.start:
            anchor = [slice(mark.start, mark.end) for mark in self._layout.marks if mark.span is span and span.anchor]
            return [_Splice(span.start, span.end, [*anchor, opening.lstrip()])]
        # A comment beside the old value goes beside the first line of the new one.
        beside = _COMMENT.search(self._text, entry.head, self._line_end(entry.head)) if span.block else None
        comment = beside or _COMMENT.match(self._text, span.end)
        lines = [opening + (comment[0] if comment else ""), *rest]
        return [_Splice(entry.head, self._line_end(span.end), [self._joined(lines, self._column(entry.start))])]

    # Kept entries fill the old entries' places in their new order, so the comments between places do not move.

    def _block(self, entries: list[Entry], wanted: list[_Wanted]) -> list[_Splice]:
        column = self._column(entries[0].start)
        separator = self._newline + " " * column
        kept = {one.was for one in wanted if one.was}
        floors = dict(zip(entries, [0, *(entry.span.end for entry in entries)], strict=False))
        places = {it: (self._with_comments(it, floors[it]), self._line_end(it.span.end)) for it in entries}

        def pieces(one: _Wanted) -> list[Piece]:
            if one.was:
                return _spliced(*places[one.was], self._entry(one, one.was, in_flow=False))
            return [self._joined(item_lines(one.value) if one.key is None else pair_lines(one.key, one.value), column)]

        if not kept:  # the first place is still needed
            kept, places[entries[0]] = {entries[0]}, (entries[0].start, places[entries[0]][1])
        splices = [self._remove_lines(entry) for entry in entries if entry not in kept]
        for entry, group in zip((entry for entry in entries if entry in kept), _groups(wanted), strict=True):
            splices.append(_Splice(*places[entry], _between(separator, [pieces(one) for one in group])))
        return splices

    def _flow(self, entries: list[Entry], wanted: list[_Wanted]) -> list[_Splice]:
        first = entries[0]
        spread = self._begins_line(first.start)
        separator = f",{self._newline}{' ' * self._column(first.start)}" if spread else ", "
        kept = {one.was for one in wanted if one.was} or {first}
        places = [entry for entry in entries if entry in kept]

        def pieces(one: _Wanted) -> list[Piece]:
            if one.was:
                return _spliced(one.was.start, one.was.span.end, self._entry(one, one.was, in_flow=True))
            return [inline(one.value) if one.key is None else inline({one.key: one.value})[1:-1]]

        splices = [self._remove_inline(entry) for entry in entries if entry not in kept]
        for entry, group in zip(places, _groups(wanted), strict=True):
            splices.append(_Splice(entry.start, entry.span.end, _between(separator, [pieces(one) for one in group])))
        comma = _COMMA.match(self._text, places[-1].span.end)
        if comma and not _COMMA.match(self._text, entries[-1].span.end):  # the last kept entry now ends the list
            splices.append(_Splice(comma.end() - 1, self._past_spaces(comma.end())))
        return splices

    def _entry(self, one: _Wanted, was: Entry, *, in_flow: bool) -> list[_Splice]:
        splices = self._value(was, one.value, in_flow=in_flow)
        if was.key and was.key.value != one.key:
            splices.append(_Splice(was.key.start, was.key.end, [inline(one.key)]))
        return splices

    def _remove_lines(self, entry: Entry) -> _Splice:
        end = self._line_end(entry.span.end)
        if not self._begins_line(entry.start):  # the entry shares its line with a dash
            return _Splice(len(self._text[: entry.start].rstrip(" ")), end)
        # The line end above goes too. The one below may lie outside the place of the entry that holds this one.
        above = self._text[: entry.start - self._column(entry.start)]
        return _Splice(len(above.removesuffix("\n").removesuffix("\r")), end)

    def _remove_inline(self, entry: Entry) -> _Splice:
        comma = _COMMA.match(self._text, entry.span.end)
        end = comma.end() if comma else entry.span.end
        if self._begins_line(entry.start) and (rest := _BLANK_REST.match(self._text, end)):
            return _Splice(entry.start - self._column(entry.start), rest.end())
        return _Splice(entry.start, self._past_spaces(end) if comma else end)

    def _with_comments(self, entry: Entry, floor: int) -> int:
        """Where the entry starts, counting the comments right above it."""
        start, indent = entry.start, " " * self._column(entry.start)
        while self._begins_line(start):
            above = self._text.rfind("\n", 0, max(start - len(indent) - 1, 0)) + 1
            if above < floor or above + len(indent) >= start or not self._text.startswith(f"{indent}#", above):
                break
            start = above + len(indent)
        return start

    def _linked(self, pieces: Sequence[Piece]) -> str:
        """The text, with every alias still meaning what it meant.

        If an anchor's value has changed, gone or moved behind an alias, the alias is replaced by the old value.
        """
        text, marks = self._text, self._layout.marks
        starts = [mark.start for mark in marks]

        def marks_in(piece: slice) -> Any:
            return marks[bisect_left(starts, piece.start) : bisect_left(starts, piece.stop)]

        used = {mark.span.alias_of for piece in pieces if isinstance(piece, slice) for mark in marks_in(piece)}
        bound: dict[str | None, Span] = {}
        out: list[str] = []
        for piece in pieces:
            if isinstance(piece, str):
                out.append(piece)
                continue
            at = piece.start
            for mark in marks_in(piece):
                token, span = text[mark.start : mark.end], mark.span.alias_of or mark.span
                if mark.span.alias_of:
                    token = token if bound.get(span.anchor) is span else f"&{span.anchor} {inline(span.value)}"
                    bound[span.anchor] = span
                elif span in used and (span in self._changed or bound.get(span.anchor) is span):
                    token = ""
                else:
                    bound[span.anchor] = span
                before = text[at : mark.start]
                out += [before if token or text[mark.end : mark.end + 1].strip() else before.rstrip(" "), token]
                at = mark.end
            out.append(text[at : piece.stop])
        return "".join(out)

    def _joined(self, lines: Sequence[str], column: int) -> str:
        return self._newline.join([lines[0], *(line and " " * column + line for line in lines[1:])])

    def _column(self, at: int) -> int:
        return at - self._text.rfind("\n", 0, at) - 1

    def _begins_line(self, at: int) -> bool:
        return not self._text[at - self._column(at) : at].strip()

    def _past_spaces(self, at: int) -> int:
        """Skips spaces, unless a comment follows, which needs a space before it."""
        spaces = _SPACES.match(self._text, at)
        return spaces.end() if spaces else at

    def _line_end(self, at: int) -> int:
        rest = _REST_OF_LINE.match(self._text, at)
        return rest.end() if rest else at


def _wanted(entries: list[Entry], old: Any, new: Any) -> list[_Wanted]:
    """Pairs new entries with old ones. A list takes the new order. A mapping keeps its order, with new keys last."""
    if isinstance(new, list):
        pairs = zip(new, pair_up(old, new), strict=True)
        return [_Wanted(None, value, None if at is None else entries[at]) for value, at in pairs]
    gone, added = [key for key in old if key not in new], [key for key in new if key not in old]
    # A mapping under a new name, such as a renamed pool, keeps its lines.
    gone, renamable = ([key for key in keys if isinstance(of[key], dict)] for keys, of in ((gone, old), (added, new)))
    pairs_of_keys = zip(renamable, pair_up([old[key] for key in gone], [new[key] for key in renamable]), strict=True)
    renamed = {gone[at]: key for key, at in pairs_of_keys if at is not None}
    stay = [(renamed.get(key, key), entry) for key, entry in zip(old, entries, strict=True)]
    return [
        *(_Wanted(key, new[key], entry) for key, entry in stay if key in new),
        *(_Wanted(key, new[key], None) for key in added if key not in renamed.values()),
    ]


def _groups(wanted: list[_Wanted]) -> list[list[_Wanted]]:
    """Groups each kept entry with the new entries after it. The first group also has the new entries before it."""
    groups: list[list[_Wanted]] = [[]]
    taken = False
    for one in wanted:
        if one.was and taken:
            groups.append([])
        taken = taken or bool(one.was)
        groups[-1].append(one)
    return groups


def _between(separator: str, parts: list[list[Piece]]) -> list[Piece]:
    return [piece for part in parts for piece in (separator, *part)][1:]


def _spliced(start: int, end: int, splices: list[_Splice]) -> list[Piece]:
    pieces: list[Piece] = []
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.end)):
        pieces += [slice(start, max(start, splice.start)), *splice.pieces]
        start = max(start, splice.end)
    return [*pieces, slice(start, max(start, end))]
