"""Files that hold the whole text of results too long to deliver."""

import hashlib
from pathlib import Path

from ..core import limits
from ..core.errors import StoreError
from ..core.life.reports import Report
from ..core.messages.room import clip
from .outbox import KEEP_SECONDS


class LongTexts:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def shorten(self, report: Report, size: int = limits.RESULT_BYTES) -> Report:
        """With at most `size` bytes of text, and a file for the whole of it."""
        if len(report.text.encode()) <= size:
            return report
        file = report.whole_text_file or self.save(report.text)
        return report.model_copy(update={"text": clip(report.text, size), "whole_text_file": file})

    def save(self, text: str) -> str:
        path = self.path_for(text)
        try:
            self._folder.mkdir(exist_ok=True)
            path.write_bytes(text.encode())
        except OSError as error:
            raise StoreError(f"A long result cannot be saved: {error}") from error
        return str(path)

    def path_for(self, text: str) -> Path:
        return self._folder / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.txt"

    def read(self, file: str) -> str | None:
        """Only the file's name counts, so nothing outside our folder can be asked for."""
        path = next((path for path in self.files() if path.name == Path(file).name), None)
        return path.read_bytes().decode() if path else None

    def files(self) -> list[Path]:
        return list(self._folder.glob("*.txt"))

    def prune(self, now: float) -> None:
        for path in self.files():
            if path.stat().st_mtime < now - KEEP_SECONDS:
                path.unlink(missing_ok=True)
