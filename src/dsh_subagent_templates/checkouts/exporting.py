"""Makes commits for the user's repository. Nothing of a child's gets there in any other way.

A snapshot has files as they are on disk, and a submodule as a plain folder. A commit has what the user's filters make
of the files, and a submodule as a commit in the submodule's own repository.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from . import commit_points
from .combining import combine
from .filtering import Filters
from .git import Git, is_under
from .shadow import SUBMODULE, Difference
from .workbench import Workbench


class Destination:
    """The user's repository, or one of its submodules."""

    def __init__(self, filters: Filters, repository: Path, nested: Iterable[str], secrets: Iterable[str]) -> None:
        self._filters, self._shadow, self._repository = filters, filters.shadow, repository
        self._nested, self._secrets = list(nested), set(secrets)
        self._submodules: dict[str, Destination] = {}
        self._unpublished: dict[str, tuple[str, str]] = {}
        self.git = Git(repository).with_env(GIT_DIR=repository)
        self.left_out: set[str] = set()
        """What belongs in no commit here: copies of secrets, and the files of a repository that is no submodule."""
        self.conflicts: set[str] = set()

    @classmethod
    async def of(cls, bench: Workbench, onto: str | None) -> "Destination":
        users, history = bench.record.origin.line[-1], bench.record.history
        git_dir = users.git_dir if users.git_dir and users.git_dir.is_dir() else users.repository
        now = await Git(git_dir).with_env(GIT_DIR=git_dir).resolve("HEAD")
        commits = [commit for commit in (onto, bench.head, now) if commit]
        filters = Filters(bench.shadow, git_dir, users.top, bench.layout.new_files, commits, history.attributes, False)
        return cls(filters, users.repository, history.nested, history.secrets)

    @property
    def changed_submodules(self) -> list[str]:
        return sorted(self._unpublished)

    async def commit(
        self, parent: str | None, differences: list[Difference], message: str, env: Mapping[str, str], *, pick: bool
    ) -> str | None:
        """A commit with the new side of these differences, or `parent` if that changes nothing.

        With `pick`, only the lines that differ are applied, as by `git cherry-pick`, and `conflicts` may grow.
        """
        shadow, tree = self._shadow, await self._shadow.tree_of(parent)
        links, own, inner = await shadow.submodules(tree), [], defaultdict(list)
        for it in differences:
            if link := next((link for link in links if it.path.startswith(f"{link}/")), None):
                inner[link].append(replace(it, path=it.path.removeprefix(f"{link}/")))
            elif is_under(it.path, self._nested):
                self.left_out.add(it.path)
            else:
                own.append(it)
        new = await self._filters.stored_form(tree, {it.path: it.new for it in own})
        for path in await self._exposed(new):
            self.left_out.add(path)
            del new[path]
        own = [it for it in own if it.path in new]
        if pick:
            there = await shadow.entries(tree, new)
            old = {it.path: it.old for it in own if it.old != there.get(it.path)}
            base = await shadow.edited(tree, await self._filters.stored_form(tree, old))
            combined = await combine(shadow, base, {"ours": tree, "theirs": await shadow.edited(base, new)})
            self.conflicts.update(combined.conflicts)
            result = combined.tree
        else:
            result = await shadow.edited(tree, new)
        for link, changes in inner.items():
            if not (submodule := await self._submodule(link, links[link])):
                self.left_out.update(f"{link}/{it.path}" for it in changes)
                continue
            commit = await submodule.commit(links[link], changes, message, env, pick=pick)
            self.left_out.update(f"{link}/{path}" for path in submodule.left_out)
            self.conflicts.update(f"{link}/{path}" for path in submodule.conflicts)
            if commit and commit != links[link]:
                self._unpublished[link] = self._unpublished.get(link, (links[link],))[0], commit
                result = await shadow.edited(result, {link: f"{SUBMODULE} {commit}"})
        return parent if result == tree else await shadow.commit(result, parent, message, **env)

    async def working_entries(self, commit: str, objects: Path) -> tuple[dict[str, str | None], list[str]]:
        """What makes a snapshot of the commit's tree, and the submodules in that. Their files are copied to `objects`.

        A submodule that the user has not checked out is left out, as it is of their own files.
        """
        links, folders = await self._shadow.submodules(commit), []
        entries: dict[str, str | None] = {**dict.fromkeys(links), **await self._filters.working_form(commit)}
        for link, inner in links.items():
            if submodule := await self._submodule(link, inner):
                edits, deeper = await submodule.working_entries(inner, objects)
                shadow = submodule._shadow
                tree = await shadow.edited(await shadow.tree_of(inner), edits)
                await shadow.copy_objects(await shadow.objects_beyond(None, [tree]), objects)
                entries |= {
                    f"{link}/{it.path}": it.new for it in await shadow.differences(await shadow.tree_of(None), tree)
                }
                folders += [link, *(f"{link}/{it}" for it in deeper)]
        return entries, folders

    async def publish(self, known: str | None, commit: str, name: str) -> None:
        """Copy `commit` into the repository, which has `known`. A submodule's commit gets a branch there."""
        while self._unpublished:
            link, (old, new) = self._unpublished.popitem()
            await self._submodules[link].publish(old, new, name)
            await self._submodules[link].branch(name, new)
        await self._shadow.copy_objects(
            await self._shadow.objects_beyond(known, [commit]), self._repository / "objects", loose=True
        )

    async def branch(self, name: str, commit: str) -> str:
        """Put `commit` on a new branch that is named after `name`. A repeat finds the same branch."""
        listing = await self.git.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        taken = dict(line.lower().split(" ") for line in listing.split("\n") if line)
        # Git cannot have both the branch `a` and the branch `a/b`.
        stem = f"subagents-{name}" if "subagents" in taken else f"subagents/{name}"
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        free = (name for name in names if not any(other.startswith(f"{name}/") for other in taken))
        branch = next(name for name in free if taken.get(name, commit) == commit)
        if branch not in taken:
            await self.git.run("update-ref", f"refs/heads/{branch}", commit, "")
        commit_points.reached("branch-made")
        return branch

    async def _exposed(self, entries: Mapping[str, str | None]) -> list[str]:
        """The files that would hold one of the user's secrets in the clear, unless the repository has that content."""
        copies = {path: entry[7:] for path, entry in entries.items() if entry and entry[7:] in self._secrets}
        return [path for path, blob in copies.items() if not await self.git.resolve(f"{blob}^{{blob}}")]

    async def _submodule(self, link: str, commit: str) -> "Destination | None":
        """None if the user has not checked it out, or it lacks that commit."""
        top = self._filters.top / link
        if link not in self._submodules and (top / ".git").exists():
            git = Git(top)
            repository = Path(await git.text("rev-parse", "--path-format=absolute", "--git-common-dir"))
            if await git.resolve(f"{commit}^{{commit}}"):
                filters = replace(
                    self._filters,
                    shadow=self._shadow.borrowing(repository / "objects"),
                    git_dir=repository,
                    top=top,
                    commits=[commit, await git.resolve("HEAD") or commit],
                    attributes={
                        path: self._filters.attributes[f"{link}/{path}"] for path in _in(link, self._filters.attributes)
                    },
                    line_ends=True,
                )
                self._submodules[link] = Destination(filters, repository, _in(link, self._nested), self._secrets)
        return self._submodules.get(link)


def slug(name: str) -> str:
    """Fit for the name of a branch."""
    return re.sub(r"\W+", "-", name.lower())[:30].strip("-") or "work"


def _in(folder: str, paths: Iterable[str]) -> list[str]:
    return [path.removeprefix(f"{folder}/") for path in paths if path.startswith(f"{folder}/")]
