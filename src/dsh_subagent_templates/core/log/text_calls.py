"""Recognises a tool call that reached us as text, because the model's server did not parse it."""

import json
import re

_TAGS = r"tool_calls?|function_calls?|function|invoke|\w+:tool_call|｜DSML｜\w+"
_OPENINGS = re.compile(
    rf"<(?:{_TAGS})(?:>\s*(?:[<{{\[]|[\w.-]+\s*[<({{])|[= ][^<>\n]*>)"
    r"|<[|｜](?:python_tag|tool[_▁]calls?(?:[_▁]\w+|▁begin)?)[|｜]>|<\|channel\|>\w+ to=|\[TOOL_(?:CALLS|REQUEST)\]"
)
_CLOSING = re.compile(rf"(?:</(?:{_TAGS})>|[|｜]>|[}}\]])\Z")
_THOUGHT = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_WHOLE_FENCE = re.compile(r"```\w*\n((?:(?!```).)*)```", re.DOTALL)
_QUOTED = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def is_unparsed_call(answer: str) -> bool:
    """Whether the answer begins or ends with a call. One that is quoted as code, among other text, is an example."""
    text = _THOUGHT.sub("", answer).strip()
    if fenced := _WHOLE_FENCE.fullmatch(text):
        text = fenced[1].strip()
    if _OPENINGS.match(text) or _is_bare_call(text):
        return True
    return bool(_CLOSING.search(text) and _OPENINGS.search(_QUOTED.sub("", text)))


def _is_bare_call(text: str) -> bool:
    """Llama and Qwen Coder write a call as plain JSON."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return False
    match value[0] if isinstance(value, list) and value else value:
        case {"name": str(), "arguments": dict(), **rest} | {"name": str(), "parameters": dict(), **rest}:
            return rest.keys() <= {"id", "type"}
    return False
