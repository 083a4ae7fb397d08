"""Markdown with YAML front matter, including the commonest kind that is not quite YAML.

Agent tools accept a description that is plain prose, with colons and sample dialogue. Only that one value is
rescued: everything else must be YAML, so that a broken `tools` line is an error and never goes unnoticed.
"""

import json
import re
from dataclasses import replace

from yaml import MarkedYAMLError, YAMLError

from . import yaml_data
from .document import Document, Unreadable, remedy_for, restricts

MAX_CHARS = 64 * 1024

_OPENING = re.compile(r"\s*+---[^\S\n]*+\n")
_CLOSING = re.compile(r"^---[^\S\n]*+$", re.MULTILINE)
_DESCRIPTION = re.compile(r"description[ \t]*:[ \t]+(?![|>][-+\d]*\s*$)(?=\S)")
_KEY = re.compile(r"""(?P<indent>[\s-]*+)["']?(?P<word>[A-Za-z][\w-]*+)["']?\s*+(?P<colon>[:：=](?!//))?""")
_SPEAKERS = ("user", "assistant")


def parse(text: str) -> Document | None:
    """Splits a text into its keys and its body. Returns None if the text has no front matter."""
    opening = _OPENING.match(text)
    if opening is None:
        return None
    first_line = opening[0].count("\n") + 1
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        raise Unreadable("the front matter never ends: add a line `---` below its last key", first_line - 1)
    # Text copied from a web page is often indented with no-break spaces.
    head = text[opening.end() : closing.start()].replace("\xa0", " ")
    if len(head) > MAX_CHARS:
        raise Unreadable(f"the front matter is over {MAX_CHARS:,} characters: move the persona below it")
    body = text[closing.end() :].strip()
    if (key := re.match(r"([a-z]\w*+):", body)) and restricts(key[1]):
        message = f"`{key[1]}` comes after the front matter's end, where it restricts nothing: move it above"
        raise Unreadable(message, text.count("\n", 0, closing.start()) + 1)
    return replace(_read_head(head, first_line), body=body)


def _read_head(head: str, first_line: int) -> Document:
    try:
        document = _load(head, first_line)
    except YAMLError as error:
        failure = explain(error, head, first_line)
        if not isinstance(error, MarkedYAMLError):
            raise failure from None
    except Unreadable as error:
        failure = error
    else:
        if not any(speaker in document.fields for speaker in _SPEAKERS):
            _remark_on_comment(document, head)
            _refuse_swallowed_key(document)
            return document
        failure = Unreadable("sample dialogue belongs in the description: indent it below `description: |`")
    mended = _quote_description(head)
    if mended is None:
        raise failure
    try:
        document = _load(mended, first_line)
    except YAMLError as error:
        raise explain(error, mended, first_line) from None
    document.remarks.append(("info", "description", "is not valid YAML, so it was read as plain text"))
    return document


def _load(head: str, first_line: int) -> Document:
    fields, lines = yaml_data.load(head, first_line)
    if not isinstance(fields, dict | None):
        raise Unreadable("the front matter must be `key: value` lines, with a space after each colon", first_line)
    return Document(fields or {}, lines)


def explain(error: YAMLError, head: str, first_line: int, subject: str = "the front matter") -> Unreadable:
    """The parser's error as advice, with the line in the file."""
    if isinstance(error, MarkedYAMLError) and (mark := error.problem_mark):
        # For something left open, the place where it began says more than the place where the parser gave up.
        if error.context_mark and "block" not in (error.context or ""):
            mark = error.context_mark
        cause, line = error.problem, mark.line
    else:
        cause, line = str(error).splitlines()[0], head.encode().count(b"\n", 0, getattr(error, "position", 0))
    remedy = remedy_for(head, line, "check the indentation, and put a value with special characters in quotes")
    return Unreadable(f"{subject} is not valid YAML ({cause}): {remedy}", first_line + line)


def _quote_description(head: str) -> str | None:
    """The same lines with the description as one quoted value, or None if there is no description."""
    lines = head.split("\n")
    for start, line in enumerate(lines):
        if found := _DESCRIPTION.match(line):
            end = _end_of_prose(lines, start)
            prose = "\n".join([line[found.end() :], *lines[start + 1 : end]]).strip()
            if prose[0] == prose[-1] and prose[0] in "\"'":
                prose = prose[1:-1]
            quoted = f"description: {json.dumps(prose, ensure_ascii=False)}"
            return "\n".join([*lines[:start], quoted, *[""] * (end - start - 1), *lines[end:]])
    return None


def _end_of_prose(lines: list[str], start: int) -> int:
    in_example = False
    for index in range(start, len(lines)):
        line = lines[index]
        if index > start and _ends_prose(line, in_example):
            return index
        if "example>" in line:
            in_example = line.rfind("<example>") > line.rfind("</example>")
    return len(lines)


def _ends_prose(line: str, in_example: bool) -> bool:
    """Whether the line is a key. True in doubt: prose read as a key gives an error, but the reverse is silent."""
    found = _KEY.match(line)
    if found is None:
        return not in_example and line.startswith(("#", "<<", "...", "{"))
    word, flush = found["word"], not found["indent"]
    if restricts(word) or word in ("mode", "steps", "hooks", "isolation", "disable"):
        return bool(found["colon"]) or (flush and word[0].islower())
    if word in ("name", "model", "provider", "pool"):
        return bool(found["colon"])
    return bool(found["colon"]) and flush and word[0].islower() and word not in _SPEAKERS and not in_example


def _refuse_swallowed_key(document: Document) -> None:
    """A key that is indented by mistake below `description: |` is valid YAML, and part of the text."""
    description = document.fields.get("description")
    for key in re.findall(r"\n([a-z]\w*+): ", description if isinstance(description, str) else ""):
        if restricts(key) and key not in document.fields:
            message = f"`{key}` is inside the description, where it restricts nothing: remove its indentation"
            raise Unreadable(message, document.lines["description",])


def _remark_on_comment(document: Document, head: str) -> None:
    if re.search(r"""^description:[ \t]++[^"'|>\n][^\n]*?[ \t]#\S""", head, re.MULTILINE):
        message = "ends at its `#`, which starts a YAML comment: put it in quotes to keep the rest"
        document.remarks.append(("warning", "description", message))
