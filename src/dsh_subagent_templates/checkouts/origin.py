"""The user's repository: finding it, and the little that we read from it and write to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .git import CheckoutError, Git, GitFailed, require_git

# Settings that say how files are read and merged, and who commits. None of them names a program.
_SETTINGS = (
    r"^(core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile|attributesfile)"
    r"|merge\.(conflictstyle|renames|renamelimit|directoryrenames)|user\.(name|email))$"
)
_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@dataclass(frozen=True)
class Origin:
    """Where a checkout comes from, and where its changes go."""

    top: Path
    """The parent's working files."""
    subfolder: str
    """Where in them the child starts."""
    git_dir: Path | None
    """None if those files are another child's checkout, whose repository we do not trust."""
    repository: Path
    """The user's `.git`, which has the history and gets the branches that we keep."""
    object_format: str

    @property
    def git(self) -> Git:
        return Git(self.repository).with_env(GIT_DIR=self.repository)

    def require_calm(self) -> None:
        """Aborting one of these resets the files, and would take merged work with it."""
        for marker, operation in _UNFINISHED.items():
            if ((self.git_dir or self.top / ".git") / marker).exists():
                raise CheckoutError(
                    f"A {operation} is in progress in {self.top}. "
                    f"Finish it, or run `git {operation} --abort`, and try again.",
                    code="git-busy",
                    subject=operation,
                )

    async def left_out(self) -> set[str]:
        """The tracked files that a sparse checkout does not show."""
        if self.git_dir is None or not (self.git_dir / "info" / "sparse-checkout").exists():
            return set()
        return {entry[2:] for entry in await Git(self.top).fields("ls-files", "-t") if entry[0] == "S"}


@dataclass(frozen=True)
class History:
    """What a checkout is told of the repository."""

    head: str | None
    """None before the first commit."""
    branch: str | None
    refs: dict[str, str]
    settings: dict[str, str]


async def find(cwd: Path) -> Origin:
    await require_git()
    git = Git(cwd)
    questions = ("--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format")
    try:
        answers = (await git.text("rev-parse", "--path-format=absolute", *questions)).split("\n")
    except GitFailed as error:
        if "not a git repository" not in error.said:
            raise CheckoutError(f"Git cannot work in {cwd}: {error.said}") from None
        raise CheckoutError(
            f"{cwd} is not in a Git repository. Run `git init` there, or use a template without `isolation`."
        ) from None
    if len(answers) != len(questions):
        raise CheckoutError(f"The path of the repository at {str(cwd)!r} has a line break. Rename that folder.")
    top, git_dir, repository = (Path(answer).resolve() for answer in answers[:3])
    if not cwd.is_relative_to(top):
        raise CheckoutError(f"The repository at {cwd} has its files in {top} (`core.worktree`). Start there.")
    if cwd != top and await git.text("check-ignore", ".", ok=(0, 1)):
        raise CheckoutError(
            f"The repository at {top} ignores {cwd}, so Git would see no work there. "
            "Run `git init` in that folder, or use a template without `isolation`."
        )
    return Origin(top, str(cwd.relative_to(top)), git_dir, repository, answers[3])


async def existing_branches(top: Path, names: Sequence[str]) -> list[str]:
    refs = [f"refs/heads/{name}" for name in names]
    return (await Git(top).text("for-each-ref", "--format=%(refname:lstrip=2)", *refs)).split() if refs else []


async def read_history(origin: Origin) -> History:
    git = Git(origin.top)
    head = await git.text("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))
    branch = await git.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1))
    refs = await git.text(
        "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/tags", "refs/remotes"
    )
    settings = (entry.partition("\n") for entry in await git.fields("config", "--get-regexp", _SETTINGS, ok=(0, 1)))
    return History(
        head or None,
        branch or None,
        dict(line.split(" ") for line in refs.split("\n") if line),
        {key: value if has_value else "true" for key, has_value, value in settings},
    )
