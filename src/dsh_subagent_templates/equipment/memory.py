"""A template's notes: one Markdown file, which children change under a lock and a person may edit."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from ..backends import Tool
from ..checkouts.disk import in_thread, locked, write_durably
from ..core import limits, tool_names
from ..core.errors import CallError
from ..core.wording.equipment_wording import MEMORY_TOOL
from ..files.discovery.places import project_folders
from .arguments import checked

_PARAMETERS = {"type": "object", "properties": {"add": {"type": "string"}, "remove": {"type": "string"}}}


class _Edit(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    add: str | None = None
    remove: str | None = None


def project_of(folder: Path) -> Path:
    """The top of the folder's repository. A linked worktree belongs to the repository that it was made from."""
    top = project_folders(folder.resolve())[-1]
    with contextlib.suppress(OSError, ValueError):
        if (top / ".git").is_file():
            git_dir = (top / (top / ".git").read_text("utf-8").removeprefix("gitdir:").strip()).resolve()
            # Only if the repository agrees, or any folder could claim another project's notes.
            if (git_dir / (git_dir / "gitdir").read_text("utf-8").strip()).resolve() == top / ".git":
                common = git_dir.parent.parent
                return common.parent if common.name == ".git" else common
    return top


@dataclass(frozen=True)
class Memory:
    file: Path

    @classmethod
    def of(cls, home: Path, template: str, project: str | None) -> Self:
        """A template's notes. Even a project's are in DSH's home, as a read-only child must not change the project."""
        folder = home / "agent-memory"
        return cls((folder / "projects" / project.lstrip("/") if project else folder) / f"{template}.md")

    @property
    def tool(self) -> Tool:
        return Tool(tool_names.MEMORY, MEMORY_TOOL, _PARAMETERS, self._call)

    def read(self) -> str:
        try:
            if self.file.stat().st_size > limits.MEMORY_BYTES:
                raise CallError(f"The notes in {self.file} are over {limits.MEMORY_BYTES >> 20} MiB: shorten them.")
            text = self.file.read_text("utf-8-sig")
            if "\0" in text:
                raise UnicodeError
        except FileNotFoundError:
            return ""
        except UnicodeError:
            raise CallError(f"The notes in {self.file} are not UTF-8 text: save them as UTF-8.") from None
        except OSError as error:
            raise CallError(f"The notes in {self.file} cannot be read: {error.strerror}.") from None
        return text

    async def _call(self, arguments: object) -> str:
        edit = checked(_Edit, arguments)
        add, remove = (_tidy(text or "") for text in (edit.add, edit.remove))
        if not (add or remove):
            return self.read().strip() or "There are no notes yet."
        if len(add.encode()) > limits.MEMORY_SHOWN_BYTES:
            raise CallError(f"A note may have {limits.MEMORY_SHOWN_BYTES >> 10} KiB at most: shorten it.")
        try:
            self._make_folder()
            file = self.file.resolve()
            async with locked(file.parent):
                return await in_thread(self._change, file, add, remove)
        except OSError as error:
            raise CallError(f"The notes in {self.file} cannot be saved: {error.strerror}.") from None

    def _make_folder(self) -> None:
        for folder in reversed(self.file.parents):
            if not folder.is_dir():
                folder.mkdir(mode=0o700, exist_ok=True)

    def _change(self, file: Path, add: str, remove: str) -> str:
        old = self.read()
        new = edited(old, add, remove)
        if new == old:
            return "That is already in the notes."
        if len(new.encode()) > limits.MEMORY_BYTES:
            raise CallError(f"The notes are at their limit of {limits.MEMORY_BYTES >> 20} MiB: remove some first.")
        write_durably(file, new)
        return f"Saved in {self.file}."


def edited(notes: str, add: str, remove: str) -> str:
    """The notes after an edit. An edit touches only the text that it names, so it cannot undo another child's."""
    lines = f"\n{notes.removesuffix(chr(10))}\n" if notes else "\n"
    has_it = bool(add) and f"\n{add}\n" in lines
    if not remove:
        return notes if has_it else f"{lines[1:]}{add}\n"
    if f"\n{remove}\n" in lines:
        return lines.replace(f"\n{remove}\n", f"\n{add}\n" if add else "\n", 1)[1:]
    if has_it:  # the call is a repeat, as after a crash
        return notes
    if (count := notes.count(remove)) == 1:
        return notes.replace(remove, add)
    fault = f"is in the notes {count} times: give more of it" if count else "is not in the notes: read them again"
    raise CallError(f"Nothing was changed, as the text to remove {fault}.")


def _tidy(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").strip()
