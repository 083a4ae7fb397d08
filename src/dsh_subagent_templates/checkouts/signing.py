"""Signs the commits that go on a user's branch, if their `commit.gpgSign` asks for that."""

from .git import CheckoutError, Git, GitFailed
from .origin import Origin
from .shadow import NOBODY
from .workbench import Workbench


async def as_configured(bench: Workbench, commit: str, parent: str | None) -> str:
    """The commit, which is in the user's repository already, or a signed one with the same files and message."""
    if not bench.record.history.signs:
        return commit
    users, who = bench.record.origin.line[-1], NOBODY | bench.record.history.settings
    _, stored = await users.git.run("cat-file", "commit", commit)
    return await sign(users, await bench.shadow.tree_of(commit), parent, stored.partition(b"\n\n")[2], who)


async def sign(origin: Origin, tree: str, parent: str | None, message: bytes, who: dict[str, str]) -> str:
    """`who` has the settings `user.name` and `user.email`."""
    git = Git(origin.top) if origin.top.is_dir() else origin.git
    for role in ("AUTHOR", "COMMITTER"):
        git = git.with_env(**{f"GIT_{role}_NAME": who["user.name"], f"GIT_{role}_EMAIL": who["user.email"]})
    try:
        return await git.text("commit-tree", "-S", tree, *(["-p", parent] if parent else []), stdin=message)
    except GitFailed as error:
        raise CheckoutError(
            "No commit was made: `commit.gpgSign` is set, and Git could not sign. Unlock your key, or turn that off "
            f"for this repository, and try again. {error.said}",
            code="branch",
        ) from None
