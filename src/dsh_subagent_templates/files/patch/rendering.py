"""New values as YAML text."""

import io
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import Node
from ruamel.yaml.representer import SafeRepresenter

from ...core.config.raw import Expression
from .reading import JS_TAG

_SHORT_LIST_CHARS = 80


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, text: str) -> Node:
        # Quotes keep what a block of lines would lose or spread: odd characters, and space at its ends.
        bare = text.removesuffix("\n")
        printable = bare.replace("\n", "").isprintable()
        style = None if printable and "\n" not in text else "|" if printable and bare and bare == bare.strip() else '"'
        return self.represent_scalar(JS_TAG if isinstance(text, Expression) else "tag:yaml.org,2002:str", text, style)

    def items(self, items: list[Any]) -> Node:
        plain = not any(isinstance(item, dict | list) for item in items)
        short = plain and len(str(items)) <= _SHORT_LIST_CHARS
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=short or None)


_Representer.add_representer(str, _Representer.text)
_Representer.add_representer(Expression, _Representer.text)
_Representer.add_representer(list, _Representer.items)


def inline(value: Any) -> str:
    """The value on one line, in a form that is valid at any place in a YAML text."""
    return _dump([value], flow=True)[1:-1]


def pair_lines(key: str, value: Any) -> list[str]:
    """The lines of an entry of a mapping, as if its key were in the first column."""
    return _dump({key: value}).split("\n")


def item_lines(value: Any) -> list[str]:
    """The lines of an item of a list, as if its dash were in the first column."""
    return [line.removeprefix("  ") for line in _dump({"_": [value, {"_": 0}]}).split("\n")[1:-1]]


def _dump(value: Any, *, flow: bool = False) -> str:
    yaml, out = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = _Representer
    yaml.default_flow_style, yaml.width = flow, 2**30
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.brace_single_entry_mapping_in_flow_sequence = True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(value, out)
    return out.getvalue().removesuffix("\n")
