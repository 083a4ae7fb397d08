"""Where each value of a YAML text is written, from the parser's events."""

import re
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.events import AliasEvent, CollectionStartEvent, MappingStartEvent, ScalarEvent

_COLON = re.compile(r"(?:\s|#.*)*:")
_DASH = re.compile(r"(?:\s|#.*|[&!]\S*)*+-")
_ANCHOR = re.compile(r"(?:!\S*\s+)?(&[^\s,\[\]{}]+ *)")


@dataclass(eq=False)
class Span:
    """A value, with its anchor and tag."""

    value: Any
    start: int
    end: int
    block: bool = False
    """Whether the value, be it a mapping, a list or a text, is laid out by indentation."""
    entries: list["Entry"] | None = None
    anchor: str | None = None
    alias_of: "Span | None" = None


@dataclass(frozen=True, eq=False)
class Entry:
    """A key and its value, or an item of a list."""

    start: int
    """The position of the entry's key or dash."""
    head: int
    """The position just past the entry's colon or dash."""
    span: Span
    key: Span | None = None


@dataclass(frozen=True)
class Mark:
    """An anchor, or an alias."""

    start: int
    end: int
    span: Span


@dataclass
class Layout:
    text: str
    marks: list[Mark] = field(default_factory=list)
    """The anchors and aliases, in the order of the text."""

    def read(self, value: Any) -> Span:
        """Returns the span of the whole text. `value` is the text as parsed."""
        self._events = iter(YAML(typ="safe", pure=True).parse(self.text))
        self._anchored: dict[str, Span] = {}
        next(self._events), next(self._events)  # the stream and the document begin
        return self._span(value)

    def _span(self, value: Any) -> Span:
        event = next(self._events)
        span = Span(value, event.start_mark.index, event.end_mark.index)
        if isinstance(event, AliasEvent):
            span.alias_of = self._anchored[event.anchor]
            self.marks.append(Mark(span.start, span.end, span))
            return span
        if event.anchor and (token := _ANCHOR.match(self.text, span.start)):
            span.anchor, self._anchored[event.anchor] = event.anchor, span
            self.marks.append(Mark(*token.span(1), span))
        if isinstance(event, ScalarEvent) and event.style in ("|", ">"):
            span.block, span.end = True, span.start + len(self.text[span.start : span.end].rstrip(" \r\n"))
        elif isinstance(event, CollectionStartEvent):
            span.block, span.entries = not event.flow_style, []
            if isinstance(event, MappingStartEvent):
                span.entries = [self._pair(key, item) for key, item in value.items()]
            else:
                for item in value:
                    span.entries.append(self._item(span, item))
            closing = next(self._events)
            span.end = span.entries[-1].span.end if span.block else closing.end_mark.index
        return span

    def _pair(self, name: str, value: Any) -> Entry:
        key, span = self._span(name), self._span(value)
        colon = _COLON.match(self.text, key.end)
        return _entry(key.start, colon.end() if colon else key.end, span, key)

    def _item(self, outer: Span, value: Any) -> Entry:
        span = self._span(value)
        dash = outer.block and _DASH.match(self.text, outer.entries[-1].span.end if outer.entries else outer.start)
        return _entry(dash.end() - 1, dash.end(), span) if dash else Entry(span.start, span.start, span)


def _entry(start: int, head: int, span: Span, key: Span | None = None) -> Entry:
    if span.start == span.end:  # the parser puts an absent value at the next token
        span.start = span.end = head
    return Entry(start, head, span, key)
