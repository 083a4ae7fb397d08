"""Turns the text of a patch file into rows, or says why DSH would refuse it."""

from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from ...core import limits
from ...core.config.raw import Expression
from ...core.errors import ConfigError, Problem
from ...core.names import ROW
from ..discovery.cache import read_bytes
from ..syntax.document import MAX_DEPTH, MAX_VALUES, remedy_for

JS_TAG = "tag:yaml.org,2002:js"

_TOO_BIG = f"is over the limit of {limits.TEMPLATE_FILE_BYTES >> 20} MiB: move templates to files of their own"
# A template lies four levels down, and may be as deep as one in a file.
_MAX_DEPTH = MAX_DEPTH + 4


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
        content = read_bytes(str(file), limits.TEMPLATE_FILE_BYTES + 1)
        if len(content) > limits.TEMPLATE_FILE_BYTES:
            raise ConfigError([Problem(_TOO_BIG, file=str(file))])
        return content.decode()
    except FileNotFoundError:
        return "[]\n"
    except UnicodeDecodeError:
        raise ConfigError([Problem("is not UTF-8: save it in that encoding", file=str(file))]) from None


def load(text: str, file: Path) -> tuple[list[dict[str, Any]], Node]:
    """The rows, and the nodes that know their lines."""
    if len(text.encode(errors="replace")) > limits.TEMPLATE_FILE_BYTES:
        raise ConfigError([Problem(_TOO_BIG, file=str(file))])
    text = text.removeprefix("\ufeff")
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        root = yaml.compose(text)
        if root:
            _Measure(file).size(root, 0)
        rows = yaml.constructor.construct_document(root) if root else None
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


class _Size(NamedTuple):
    values: int
    chars: int
    depth: int


class _Measure:
    """Refuses a document that nests or expands too far. A few lines of aliases can stand for gigabytes."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._sizes: dict[int, _Size] = {}
        self._repeated_values = self._repeated_chars = 0

    def size(self, node: Node, depth: int) -> _Size:
        """The size of the node with its aliases expanded. A node that holds itself is refused as too deep."""
        known = self._sizes.get(id(node))
        if depth + (known.depth if known else 0) > _MAX_DEPTH:
            self._refuse(
                node, f"is nested more than {_MAX_DEPTH} deep, or has an alias inside its own anchor: flatten it"
            )
        if known:
            self._repeated_values += known.values
            self._repeated_chars += known.chars
            if self._repeated_values > MAX_VALUES or self._repeated_chars > limits.TEMPLATE_FILE_BYTES:
                self._refuse(node, "aliases of this value expand to too much data: use fewer aliases")
            return known
        if isinstance(node, ScalarNode):
            size = _Size(1, len(node.value), 0)
        else:
            inner = [it for pair in node.value for it in pair] if isinstance(node, MappingNode) else node.value
            sizes = [self.size(child, depth + 1) for child in inner]
            deepest = max((it.depth + 1 for it in sizes), default=0)
            size = _Size(1 + sum(it.values for it in sizes), sum(it.chars for it in sizes), deepest)
        self._sizes[id(node)] = size
        return size

    def _refuse(self, node: Node, message: str) -> NoReturn:
        raise ConfigError([Problem(message, file=str(self._file), line=node.start_mark.line + 1)])
