"""Whether Git, or a checkout, would have the contents of a hidden file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.hiding import literal
from ..sandbox.keeper.hidden import PLACEHOLDERS
from ..sandbox.keeper.patterns import matches
from .git import Git, GitFailed
from .ignored import INCLUDE_FILE

_EVER_ADDED = (
    *("--all", "--reflog", "--full-history", "--root", "--diff-merges=separate", "--diff-filter=A", "--no-renames"),
    *("--name-only", "--format=", "--no-show-signature", "--no-ext-diff", "--no-follow"),
)


@dataclass(frozen=True)
class Exposure:
    repositories: tuple[str, ...] = ()
    """The Git folders that have one."""
    in_first_commit: bool = False
    """A checkout's own repository would have one."""
    in_checkouts: bool = False


async def exposure(top: Path, hidden: Sequence[str], revealed: Sequence[str]) -> Exposure:
    """`hidden` and `revealed` are patterns from the root. Only those that start with `top` are looked for."""
    start = f"{literal(str(top))}/"
    inner = dict.fromkeys(it.removeprefix(start).rstrip("/") for it in hidden if it.startswith(start))
    specs = [f":(glob){it}{rest}" for it in inner if ".." not in it.split("/") for rest in ("", "/**")]
    if not specs or not (top / ".git").exists():
        return Exposure()
    git = Git(top).with_env(GIT_NO_LAZY_FETCH="1")

    async def lists_one(command: str, *options: str) -> bool:
        paths = {f"{top}/{it.lstrip(chr(10))}" for it in await git.fields(command, *options, "--", *specs)}
        return any(
            matches(hidden, it) and not matches(revealed, it) and Path(it).name not in PLACEHOLDERS for it in paths
        )

    try:
        is_committed = await lists_one("ls-files") or await lists_one("log", *_EVER_ADDED)
        is_copied = is_committed or await lists_one("ls-files", "--others", "--exclude-standard")
        common = await git.text("rev-parse", "--path-format=absolute", "--git-common-dir")
        is_included = (top / INCLUDE_FILE).is_file() and await lists_one(
            "ls-files", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}"
        )
    except GitFailed:  # what Git will not show us may be there
        is_committed = is_copied = is_included = True
        common = str(top / ".git")
    if matches(revealed, f"{top}/.git"):
        return Exposure(in_checkouts=is_copied or is_included)
    return Exposure((common, *_lenders(Path(common))) if is_committed else (), is_copied, is_copied or is_included)


def _lenders(repository: Path) -> list[str]:
    file = repository / "objects" / "info" / "alternates"
    lines = file.read_text(encoding="utf-8", errors="replace").splitlines() if file.is_file() else []
    return [str(repository / "objects" / line) for line in lines if line]
