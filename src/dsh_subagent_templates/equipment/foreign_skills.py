"""The skills of imported agents. DSH itself would skip a skill that only its folder names, with no `name` key."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..core import limits
from ..core.children.equipment import Skill
from ..core.errors import CallError
from ..files.discovery.places import project_folders


def foreign_skills(format_: str, names: Iterable[str], starts: Iterable[Path]) -> list[Skill]:
    """Reads the named skills that exist in the folders where the agent's own tool looks."""
    roots = _roots(format_, [folder for start in starts for folder in project_folders(start)])
    found = []
    for name in names:
        files = (root / "skills" / name / "SKILL.md" for root in roots if "/" not in name and name != "..")
        file = next((file for file in files if os.path.isfile(file)), None)  # noqa: PTH113 - cannot raise
        if file and (skill := _read(name, file)):
            found.append(skill)
    return found


def _roots(format_: str, projects: list[Path]) -> list[Path]:
    if format_ == "claude-code":  # there, the user's skills beat a project's
        user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        return [user, *(folder / ".claude" for folder in projects)]
    if format_ == "copilot":
        return [*(folder / name for folder in projects for name in (".github", ".claude")), Path.home() / ".copilot"]
    return []


def _read(name: str, file: Path) -> Skill | None:
    from ..files.syntax import front_matter  # only a child with such a skill pays for the parser
    from ..files.syntax.document import Unreadable

    try:
        if file.stat().st_size > limits.SKILLS_BYTES:
            raise Unreadable(f"it is over {limits.SKILLS_BYTES >> 10} KiB: shorten it")
        text = file.read_text("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
    except UnicodeError:
        raise CallError(f"The skill {file} is not UTF-8 text: save it as UTF-8.") from None
    except (OSError, Unreadable) as error:
        raise CallError(f"The skill {file} cannot be read: {error}") from None
    try:
        document = front_matter.parse(text)
    except Unreadable:
        # Only the body is needed, and heads such as `argument-hint: [a] [b]` are common.
        return Skill(name=name, text=text.strip(), folder=str(file.parent))
    if document and document.fields.get("disable-model-invocation") is True:
        return None
    return Skill(name=name, text=document.body if document else text.strip(), folder=str(file.parent))
