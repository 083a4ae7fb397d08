"""A branch of the user's that a backlog works on."""

import os
from collections.abc import Collection
from dataclasses import dataclass

from . import shipping, signing
from .git import CheckoutError, Git, explained
from .origin import Origin, read_history
from .shadow import NOBODY


@dataclass(frozen=True)
class Branch:
    origin: Origin
    name: str

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.name}"

    async def require_free(self, failure: str) -> None:
        """Refuses a name that cannot be a branch's, and a branch that is checked out."""
        await shipping.free_branch(self.origin, self.name, failure)
        listing = await self.origin.git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
        for other in listing.split("\n"):
            if other.startswith(f"{self.name}/") or self.name.startswith(f"{other}/"):
                raise CheckoutError(f"{failure}: Git cannot have a branch {self.name} beside {other}. Name another.")

    async def tip(self) -> str | None:
        return await self.origin.git.resolve(self.ref)

    async def users_head(self) -> str | None:
        return await Git(self.origin.top).resolve("HEAD^{commit}")

    async def has_uncommitted_work(self) -> bool:
        """In the user's files. Their index is only read."""
        git = Git(self.origin.top).with_env(GIT_OPTIONAL_LOCKS="0")
        with explained("Your files could not be read"):
            return bool(await git.text("status", "--porcelain", "--untracked-files=normal"))

    async def require_signing(self, commit: str) -> None:
        """If the user has their commits signed, refuses a key that cannot be used now."""
        if (history := await read_history(self.origin)).signs:
            await signing.sign(self.origin, f"{commit}^{{tree}}", None, b"A trial\n", NOBODY | history.settings)

    async def move(self, old: str | None, new: str) -> None:
        with explained(f"The branch {self.name} could not be made"):
            await self.origin.git.run("update-ref", "-m", "dsh-subagents", self.ref, new, old or "")

    async def among(self, commits: Collection[str], tip: str) -> set[str]:
        """Those of the commits that are in the history of `tip`."""
        if not commits:
            return set()
        git, lines = self.origin.git, os.fsencode("".join(f"{commit}\n" for commit in commits))
        known = set((await git.text("cat-file", "--batch-check=%(objectname)", stdin=lines)).split("\n"))
        beyond = await git.text("rev-list", "--ignore-missing", "--stdin", f"^{tip}", stdin=lines)
        return known.intersection(commits).difference(beyond.split())

    async def since(self, old: str, new: str) -> list[str] | None:
        """The commits that lead from `old` to `new`. None if `new` does not rest on `old`."""
        listing = await self.origin.git.text("rev-list", "--parents", "--ignore-missing", new, f"^{old}")
        lines = [line.split() for line in listing.split("\n") if line]
        return [line[0] for line in lines] if old == new or any(old in line[1:] for line in lines) else None
