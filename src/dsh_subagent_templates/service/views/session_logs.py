"""DSH's session logs, read from disk. A log is a row of zstd frames, to which DSH only appends."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from ...core.errors import StoreError
from ...core.log.events import Event

_FILE = "session.v4.jsonl.zstd"
_CHUNK_BYTES = 8192
_UNSAFE = re.compile(r"[^A-Za-z0-9._-]")


class SessionLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = 0
        self._in_seed = False

    def read(self) -> Iterator[Event]:
        """The session's own events that no earlier call gave: what a fork inherited is left out."""
        records = self._records()
        if not self._offset:
            self._in_seed = next(records, {}).get("isSeeded", False)
        if self._in_seed:
            events = list(records)
            # A fork of a fork also inherits the mark that ended its parent's seed.
            marks = [i for i, e in enumerate(events) if e["type"] == "session/end-seed" and e["data"].get("inherited")]
            self._in_seed = not marks
            records = iter(events[marks[-1] + 1 :] if marks else ())
        return records

    def _records(self) -> Iterator[Event]:
        """Ends before a frame that is half written, or was cut by a kill."""
        import zstandard

        decompressor = zstandard.ZstdDecompressor()
        with self.path.open("rb") as file:
            try:
                while True:
                    file.seek(self._offset)
                    frame, text = decompressor.decompressobj(), bytearray()
                    while not frame.eof:
                        if not (chunk := file.read(_CHUNK_BYTES)):
                            return
                        text += frame.decompress(chunk)
                    self._offset = file.tell() - len(frame.unused_data)
                    yield from map(json.loads, text.splitlines())
            except (zstandard.ZstdError, ValueError):
                raise StoreError(f"The session log {self.path} is damaged. Restore it from a backup.") from None


class SessionLogs:
    """Those of the projects that a home had when this was first used."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "sessions"

    @cached_property
    def _projects(self) -> list[Path]:
        return list(self.folder.glob("*/"))

    def find(self, session: str) -> SessionLog | None:
        name = _UNSAFE.sub(lambda match: f"~{match[0].encode('utf-16-be').hex('~', 2).upper()}", session)
        for index, project in enumerate(self._projects):
            if (path := project / name / _FILE).exists():
                self._projects.insert(0, self._projects.pop(index))  # the next one is likely there too
                return SessionLog(path)
        return None
