"""The user's repository: finding it, and the little that we read from it and write to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .disk import is_folder
from .git import CheckoutError, Git, GitFailed, require_git
from .overlapping import both

# Settings that say how files are read and merged, and who commits. None of them names a program.
_SETTINGS = (
    r"^(core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile|attributesfile)"
    r"|merge\.(conflictstyle|renames|renamelimit|directoryrenames)|user\.(name|email))$"
)
_REMOTES = r"^remote\..*\.(url|fetch|promisor|partialclonefilter)$"
_SIGNS = r"^commit\.gpgsign$"
_LOGIN = re.compile(r"(?<=://)[^/]*@")
_NO_PUSH = "a-subagent-does-not-push"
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
    above: "Origin | None" = None
    """Where that other child's checkout comes from."""

    @property
    def git(self) -> Git:
        return Git(self.repository).with_env(GIT_DIR=self.repository)

    @property
    def line(self) -> list["Origin"]:
        """This one, then those above it, up to the user's own files."""
        above = self.above
        if above is None and self.git_dir is None and self.repository.name == ".git":  # stored without `above`
            above = Origin(self.repository.parent, self.subfolder, self.repository, self.repository, self.object_format)
        return [self, *(above.line if above else ())]

    @property
    def nearest(self) -> "Origin":
        """Where changes go now: a helper's go a level up once its parent's checkout is gone."""
        return next((it for it in self.line if it.git_dir or is_folder(it.top)), self)

    async def branch(self) -> str | None:
        """The full name of the branch that the user's files are on."""
        if self.git_dir is None:
            return None
        return await Git(self.top).text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)) or None

    async def require_branch(self, wanted: str | None, failure: str) -> None:
        """On another branch, the same lines mean something else, or seem to be there already."""
        if self.git_dir and (now := await self.branch()) != wanted:
            name = wanted and short_name(wanted)
            raise CheckoutError(
                f"{failure}: this work belongs to {_place(wanted)}, and {self.top} is on {_place(now)}. "
                f"Go back with `git switch {name or '--detach'}`, and try again. A person can also give --force.",
                code="other-branch",
                subject=name or "HEAD",
            )

    async def require_calm(self) -> None:
        """Aborting an unfinished operation resets the files, and would take merged work with it."""
        found = [marker for marker in _UNFINISHED if ((self.git_dir or self.top / ".git") / marker).exists()]
        if self.git_dir and not found and (self.repository / "reftable").exists():
            # These are refs, and a reftable has no file for a ref.
            refs = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
            answers = await Git(self.top).text("cat-file", "--batch-check", stdin="\n".join([*refs, ""]).encode())
            found = [ref for ref in refs if f"{ref} missing" not in answers]
        if found:
            operation = _UNFINISHED[found[0]]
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
    nested: tuple[str, ...] = ()
    """The folders of submodules and other repositories among the user's files."""
    attributes: dict[str, str] = field(default_factory=dict)
    """The text of the user's `.gitattributes` files, by path, before any child could change them."""
    secrets: tuple[str, ...] = ()
    """The blobs, in the clear, of the files that the user encrypts or keeps out of Git but gives to children."""
    remotes: dict[str, str] = field(default_factory=dict)
    """The settings of the user's remotes, for the child's repository alone."""
    signs: bool = False
    """The user has their commits signed."""


def short_name(ref: str) -> str:
    return ref.removeprefix("refs/heads/")


def _place(branch: str | None) -> str:
    return f"the branch {short_name(branch)}" if branch else "a detached HEAD"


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


async def read_history(origin: Origin, start: str | None = None) -> History:
    """As the user's `HEAD` has it, or with `start`, a commit or the full name of a branch, in its place."""
    git = Git(origin.top)
    listing, entries = await both(
        git.text("for-each-ref", "--format=%(HEAD)%(refname) %(objectname)", "refs/heads", "refs/tags", "refs/remotes"),
        git.fields("config", "--get-regexp", f"{_SETTINGS}|{_REMOTES}|{_SIGNS}", ok=(0, 1)),
    )
    lines = listing.split("\n")
    refs = dict(line[1:].split(" ") for line in lines if line)
    # No line is marked on a detached `HEAD`, or before a branch's first commit.
    current = next((line[1:].partition(" ")[0] for line in lines if line.startswith("*")), None)
    head = refs.get(start or current or "") or await git.resolve(f"{start}^{{commit}}" if start else "HEAD")
    if start and not head:
        raise CheckoutError(f"The repository at {origin.top} has no {short_name(start)} to start from.")
    found = {key: value if has_value else "true" for key, has_value, value in (it.partition("\n") for it in entries)}
    signs = found.pop("commit.gpgsign", "").lower() in ("true", "yes", "on", "1")
    return History(
        head,
        start if start in refs else current or await origin.branch(),
        refs,
        {key: value for key, value in found.items() if not key.startswith("remote.")},
        remotes=_remotes(git, {key: value for key, value in found.items() if key.startswith("remote.")}),
        signs=signs,
    )


def _remotes(git: Git, remotes: dict[str, str]) -> dict[str, str]:
    """A child may fetch, which a partial clone needs for its history. It gets no password, and cannot push."""
    for key, url in [(key, url) for key, url in remotes.items() if key.endswith(".url")]:
        url = url if url.startswith("ssh:") else _LOGIN.sub("", url)
        remotes[key] = str((git.cwd / url).resolve()) if url.startswith(".") else url
        remotes[f"{key.removesuffix('url')}pushurl"] = _NO_PUSH
    return remotes
