"""Puts files through the user's own filters, such as those of Git LFS and git-crypt, on their way into a commit.

Which filter a path has is read from attributes that the user wrote, never from the child's. The filter runs with the
configuration of the user's repository, in a folder that holds nothing but the files that it is to read.
"""

import contextlib
import hashlib
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from .disk import delete_tree, in_thread, is_folder
from .git import CheckoutError, Git, GitFailed, joined, listed, quoted
from .shadow import Outline, Shadow, set_entries

_ATTRIBUTES = ".gitattributes"


def has_only(outline: Outline, attributes: Mapping[str, str]) -> bool:
    """Whether each attribute file of the tree is among these texts, which are by path."""

    def is_blob(id_: str, text: str) -> bool:
        content = os.fsencode(text)
        blob = b"blob %d\0%b" % (len(content), content)
        return hashlib.new("sha1" if len(id_) == 40 else "sha256", blob, usedforsecurity=False).hexdigest() == id_

    return all(path in attributes and is_blob(id_, attributes[path]) for path, id_ in outline.attributes.items())


@dataclass(frozen=True)
class Filters:
    """Those of one repository of the user's."""

    shadow: Shadow
    git_dir: Path
    top: Path
    scratch: Path
    commits: list[str]
    """Those whose attributes count."""
    attributes: Mapping[str, str]
    """The text of the user's attribute files at the start, committed or not."""
    line_ends: bool
    """Whether line ends still have to be converted. A snapshot has done that, except in inner repositories."""

    async def stored_form(self, tree: str, entries: Mapping[str, str | None]) -> dict[str, str | None]:
        """These entries of a snapshot as the user's `git add` would store them on top of `tree`."""
        files = {path: it for path, it in entries.items() if it and it[:3] == "100" and Path(path).name != _ATTRIBUTES}
        rules = await self._rules(files)
        stored = await self.shadow.entries(tree, rules)
        groups: dict[str, dict[str, str]] = defaultdict(dict)
        for path, rule in rules.items():
            if stored.get(path, "")[7:] != files[path][7:]:  # or it is a pointer or ciphertext already
                groups[rule][path] = files[path]
        result = dict(entries)
        for rule, group in groups.items():
            result |= await self._clean(rule, group, {path: stored[path] for path in group if path in stored})
        return result

    async def working_form(self, commit: str) -> dict[str, str]:
        """The commit's filtered files as the user's `git checkout` would write them, as entries of a snapshot."""
        async with self._folder({}):
            git = self.shadow.on(self.scratch, "scratch")
            await git.run("read-tree", commit)
            lines = await git.fields("ls-files", "--stage", "--", ":(exclude,attr:!filter)")
        pairs = (line.split("\t", 1) for line in lines if line.startswith("100"))
        files = {path: summary.rpartition(" ")[0] for summary, path in pairs if Path(path).name != _ATTRIBUTES}
        groups: dict[str, dict[str, str]] = defaultdict(dict)
        for path, rule in (await replace(self, line_ends=False)._rules(files)).items():
            groups[rule][path] = files[path]
        return {path: it for rule, group in groups.items() for path, it in (await self._smudge(rule, group)).items()}

    async def _smudge(self, rule: str, entries: dict[str, str]) -> dict[str, str]:
        index = self.shadow.index("filtered")
        async with self._folder({_ATTRIBUTES: f"* {rule}\n"}):
            ours = self.shadow.on(self.scratch, "filtered")
            index.unlink(missing_ok=True)
            await set_entries(ours, entries, len(next(iter(entries.values()))) - 7)
            users = Git(self.scratch, locks=ours.locks)
            users = users.with_env(GIT_DIR=self.git_dir, GIT_WORK_TREE=self.scratch, GIT_INDEX_FILE=index)
            await users.run("checkout-index", "--all")
            names = os.fsencode("".join(f"{quoted(path)}\n" for path in entries))
            blobs = await ours.text("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names)
        return {path: f"{entry[:6]} {blob}" for (path, entry), blob in zip(entries.items(), blobs.split(), strict=True)}

    async def _rules(self, paths: Collection[str]) -> dict[str, str]:
        """The attributes of each path that needs converting. A filter holds if any of the user's versions sets it."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        if not paths:
            return {}
        names = ("filter", "text", "eol") if self.line_ends else ("filter",)

        async def read(git: Git, *options: str, among: str | None = None) -> None:
            fields = await git.fields("check-attr", "--all", "--stdin", *options, stdin=joined(paths))
            for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
                rule = {"set": name, "unset": f"-{name}"}.get(value, f"{name}={value}")
                if name in names and rule not in ("filter", "-filter") and (among is None or rule in among):
                    found[path].setdefault(name, rule)

        for commit in dict.fromkeys(self.commits):
            outline = await self.shadow.outline(await self.shadow.tree_of(commit))
            if has_only(outline, self.attributes) and len(outline.attributes) == len(self.attributes):
                continue  # it would say just what the user's own files say next
            await self.shadow.git.run("read-tree", commit)
            await read(self.shadow.git, "--cached")
        async with self._folder(self.attributes):
            await read(self.shadow.on(self.scratch, "empty"))
        if is_folder(self.top) and (self.line_ends or any("filter" in text for text in self.attributes.values())):
            # A merge may have written today's attributes, so they only extend a filter that the user had.
            await read(self.shadow.on(self.top, "empty"), among="".join(self.attributes.values()))
        if self.line_ends:
            return {path: " ".join(found[path].values()) for path in paths}
        return {path: f"{rules['filter']} -text" for path, rules in found.items()}

    async def _clean(self, rule: str, entries: dict[str, str], stored: dict[str, str]) -> dict[str, str]:
        id_length, index = len(next(iter(entries.values()))) - 7, self.shadow.index("filtered")
        name = next((word[7:] for word in rule.split() if word.startswith("filter=")), None)
        # Git stores a file as it is if an optional filter fails or is not set up, as in a locked git-crypt repository.
        settings = ["core.splitIndex=false", "core.safecrlf=false", *[f"filter.{name}.required=true"] * bool(name)]
        async with self._folder({_ATTRIBUTES: "* -text\n"}):
            ours = self.shadow.on(self.scratch, "scratch")
            await ours.run("read-tree", "--empty")
            await set_entries(ours, entries, id_length)
            await ours.run("checkout-index", "--all")
            (self.scratch / _ATTRIBUTES).write_bytes(os.fsencode(f"* {rule}\n"))
            index.unlink(missing_ok=True)
            await set_entries(self.shadow.on(self.scratch, "filtered"), stored, id_length)  # `text=auto` looks there
            users = Git(self.scratch, locks=ours.locks)
            users = users.with_env(GIT_DIR=self.git_dir, GIT_WORK_TREE=self.scratch, GIT_INDEX_FILE=index)
            try:
                options = (word for setting in settings for word in ("-c", setting))
                await users.run(*options, "update-index", "--add", "-z", "--stdin", stdin=joined(entries))
            except GitFailed as error:
                raise CheckoutError(
                    f"No commit was made, and the work stays in its checkout: Git could not store {listed(entries)} "
                    f"with `{rule}`. Set that filter up or unlock it in {self.top}, and try again. {error.said}"
                ) from None
            lines = await self.shadow.on(self.scratch, "filtered").fields("ls-files", "--stage")
        pairs = (line.split("\t", 1) for line in lines)
        return {path: f"{entries[path][:6]} {summary.split()[1]}" for summary, path in pairs}

    @contextlib.asynccontextmanager
    async def _folder(self, files: Mapping[str, str]) -> AsyncIterator[None]:
        await in_thread(delete_tree, self.scratch)
        self.scratch.mkdir()
        try:
            for path, text in files.items():
                (self.scratch / path).parent.mkdir(parents=True, exist_ok=True)
                (self.scratch / path).write_bytes(os.fsencode(text))
            yield
        finally:
            await in_thread(delete_tree, self.scratch)
