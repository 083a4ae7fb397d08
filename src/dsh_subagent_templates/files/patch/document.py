"""One patch file in memory."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml.error import YAMLError

from ...core.config.raw import same
from ...core.errors import ConfigError, Problem
from ...core.names import BUNDLE, ROW
from .comments import with_comments_of
from .reading import load
from .rewriting import rewrite

_BOM = "\ufeff"
Row = dict[str, Any]


class Patch:
    """The rows of a patch file, which can be edited. Raises `ConfigError` for a text that DSH would refuse."""

    def __init__(self, text: str, file: Path) -> None:
        self.text = text
        self.file = file
        self._rows = load(text, file)[0]

    def has_config(self, row_id: str) -> bool:
        return any("config" in row for row in _rows_of(self._rows, row_id))

    def config(self, row_id: str) -> dict[str, Any]:
        """A copy of the row's `config`, which is empty if this file does not set it."""
        config = next((row["config"] for row in reversed([*_rows_of(self._rows, row_id)]) if "config" in row), None)
        if not isinstance(config, dict | None):
            message = f"the `config` of `{row_id}` is not a mapping of keys to values: make it one"
            raise ConfigError([Problem(message, file=str(self.file))])
        copy: dict[str, Any] = _copy(config or {})
        return copy

    def set_config(self, row_id: str, config: dict[str, Any]) -> None:
        """Change the lines whose values differ, and add the row if there is none. Every comment stays."""
        if same(config, self.config(row_id)):
            return
        rows = _copy(self._rows)
        own = list(_rows_of(rows, row_id))
        if own := [row for row in own if "config" in row] or own:
            own[-1]["config"] = _copy(config)
        else:
            rows.append({"id": row_id, "config": _copy(config)})
        self._become(rows)

    def _become(self, rows: list[Row]) -> None:
        text = old = self.text.removeprefix(_BOM)
        now = self._rows
        # A change can spill into a block of text beside it, such as one that ended the file. A second pass mends that.
        with suppress(ConfigError, YAMLError):
            for _ in range(2):
                text = with_comments_of(old, rewrite(text, now, rows))
                if same(now := load(text, self.file)[0], rows):
                    self.text, self._rows = _BOM * self.text.startswith(_BOM) + text, now
                    return
        message = "is laid out in a way that cannot be edited safely, so it is unchanged: make this edit by hand"
        raise ConfigError([Problem(message, file=str(self.file))])


def _rows_of(entries: list[Row], row_id: str) -> Iterator[Row]:
    for entry in entries:
        for row in entry["insert"] if isinstance(entry.get("insert"), list) else [entry]:
            # DSH skips an entry that names another plugin.
            if (
                isinstance(row, dict)
                and row.get("id") == row_id
                and (row_id != ROW or row.get("name", BUNDLE) == BUNDLE)
            ):
                yield row


def _copy(value: Any) -> Any:
    """A deep copy in which, unlike with `deepcopy`, aliases no longer share one value."""
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value
