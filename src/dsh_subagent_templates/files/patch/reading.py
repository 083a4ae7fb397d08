"""Turns the text of a patch file into rows, or says why DSH would refuse it."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from ...core.config.raw import Expression
from ...core.errors import ConfigError, Problem
from ...core.names import ROW
from ..syntax.document import remedy_for

JS_TAG = "tag:yaml.org,2002:js"


class _Constructor(SafeConstructor):
    def flatten_mapping(self, node: Any) -> None:
        """In DSH's YAML every key is text, and `<<` merges nothing."""
        for index, (key, value) in enumerate(node.value):
            if isinstance(key, ScalarNode):
                node.value[index] = ScalarNode("tag:yaml.org,2002:str", key.value, key.start_mark, key.end_mark), value


_Constructor.add_constructor(JS_TAG, lambda _, node: Expression(node.value))
# DSH's YAML has no dates.
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_text(file: Path) -> str:
    """The file's text, with its line ends and byte order mark kept. A missing file reads as an empty list."""
    try:
        return file.read_bytes().decode()
    except FileNotFoundError:
        return "[]\n"
    except UnicodeDecodeError:
        raise ConfigError([Problem("is not UTF-8: save it in that encoding", file=str(file))]) from None


def load(text: str, file: Path) -> tuple[list[dict[str, Any]], Node]:
    """The rows, and the nodes that know their lines."""
    text = text.removeprefix("\ufeff")
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        root = yaml.compose(text)
        rows = yaml.constructor.construct_document(root) if root else None
        _visit(root, set())
    except YAMLError as error:
        if "[]" in (lines := text.splitlines()):
            message = "this line says that there are no rows, and there are: remove the `[]`"
            raise ConfigError([Problem(message, file=str(file), line=lines.index("[]") + 1)]) from None
        mark = getattr(error, "problem_mark", None)
        remedy = remedy_for("\n".join(lines), mark.line if mark else 0, "check the indentation and quotes")
        # The parser would quote both values of a repeated key, and one may be a secret.
        cause = str(getattr(error, "problem", None) or error).partition(" with value ")[0]
        message = f"is not valid YAML: {cause}; {remedy}"
        raise ConfigError([Problem(message, file=str(file), line=mark and mark.line + 1)]) from None
    except (ValueError, KeyError) as error:
        message = f"has a value that is not the number or boolean it looks like ({error}): put it in quotes"
        raise ConfigError([Problem(message, file=str(file))]) from None
    except RecursionError:
        message = "is nested too deeply, or has an alias inside its own anchor: flatten it"
        raise ConfigError([Problem(message, file=str(file))]) from None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        message = f"must be a list of rows, each like `- id: {ROW}`, or `[]` for none"
        raise ConfigError([Problem(message, file=str(file))])
    return rows, root


def children(node: Node) -> dict[str | int, tuple[Node, Node]]:
    """For each key or index, the node that marks its line and the node of its value."""
    if isinstance(node, MappingNode):
        return {str(key.value): (key, value) for key, value in node.value}
    if isinstance(node, SequenceNode):
        return {index: (item, item) for index, item in enumerate(node.value)}
    return {}


def _visit(node: Node, done: set[int]) -> None:
    """Raises `RecursionError` for a node that holds itself, as every later walk would."""
    if id(node) not in done:
        for _, child in children(node).values():
            _visit(child, done)
        done.add(id(node))
