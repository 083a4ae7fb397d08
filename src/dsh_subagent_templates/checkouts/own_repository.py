"""The child's own `.git`. We write plain files into it and fetch from it, but never run Git in it."""

import contextlib
import os
import shutil
from pathlib import Path

from .beneath import spot
from .disk import in_thread
from .git import Git, GitFailed
from .shadow import NOBODY, furnish
from .workbench import Workbench

_SETTINGS = {
    # A sandbox reaches no key agent, and ends whatever Git leaves running.
    "commit.gpgSign": "false",
    "tag.gpgSign": "false",
    "core.fsmonitor": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "core.splitIndex": "false",
}


def set_up(bench: Workbench, start: str) -> None:
    git_dir, history = bench.layout.root / ".git", bench.record.history
    source, shadow = bench.origin.repository / "objects", bench.shadow.objects
    borrowed = [store for store in (source, shadow) if not _copy_if_hidden(store, git_dir)]
    if source not in borrowed and (lenders := source / "info" / "alternates").exists():
        borrowed += [source / os.fsdecode(line) for line in lenders.read_bytes().splitlines()]
    furnish(git_dir, bench.origin.repository, NOBODY | history.settings | _SETTINGS, borrowed)
    with (git_dir / "info" / "attributes").open("a") as attributes:
        attributes.write("\n* -filter\n")
    refs = history.refs | ({history.branch: start} if history.branch else {})
    (git_dir / "packed-refs").write_bytes(os.fsencode("".join(f"{id_} {name}\n" for name, id_ in refs.items())))
    (git_dir / "HEAD").write_bytes(os.fsencode(f"ref: {history.branch}\n" if history.branch else f"{start}\n"))
    shutil.copy2(bench.shadow.index("child"), git_dir / "index")


async def catch_up(bench: Workbench) -> None:
    """After a conflict, commit the parent's files there, as we did at the start.

    The parent's newer work would otherwise look like the child's own, and a `git restore` of it would be merged.
    """
    if not bench.record.behind:
        return
    git_dir, shadow = bench.layout.root / ".git", bench.shadow
    # A child that broke its repository cannot restore anything from it.
    with contextlib.suppress(GitFailed, OSError):
        refs, branch = await _list(bench)
        if head := refs.get("HEAD"):
            await _fetch(bench, head)
            commit = await shadow.commit(bench.record.base, head, "The parent's files at the time of the conflict\n")
            await shadow.git.run("read-tree", commit)
            await in_thread(_copy_if_hidden, shadow.objects, git_dir)
            (ref := shadow.folder / "scratch.ref").write_text(f"{commit}\n")
            _put(ref, git_dir, branch or "HEAD")
            _put(shadow.index("scratch"), git_dir, "index")
    bench.record = bench.record.but(behind=False).write(bench.layout.record)


async def set_aside(bench: Workbench) -> dict[str, str]:
    """Commits that the child left on another branch or in its stash, and so are not in its files."""
    try:
        refs, _ = await _list(bench)
        head = refs.pop("HEAD", bench.record.start)
        known = {head, bench.record.start, *bench.record.history.refs.values()}
        refs = {ref: id_ for ref, id_ in refs.items() if id_ not in known}
        if refs:
            await _fetch(bench, head, *refs.values())
        return {ref: id_ for ref, id_ in refs.items() if await bench.shadow.git.text("rev-list", "-1", id_, f"^{head}")}
    except GitFailed:
        return {}  # the child broke its repository; its files are kept all the same


def _client(bench: Workbench) -> Git:
    """Serving a fetch is the one thing that Git makes safe in a repository that is not trusted."""
    return bench.shadow.git.with_env(GIT_ALLOW_PROTOCOL="file", GIT_CONFIG_PARAMETERS="'fetch.fsckObjects=true'")


async def _list(bench: Workbench) -> tuple[dict[str, str], str | None]:
    """Its refs, and the branch that it is on."""
    git_dir = bench.layout.root / ".git"
    if git_dir.is_symlink() or not ((git_dir / "HEAD").is_file() and (git_dir / "config").is_file()):
        return {}, None
    listing = await _client(bench).text("ls-remote", "--symref", git_dir, "HEAD", "refs/heads/*", "refs/stash")
    pairs = [line.split("\t") for line in listing.split("\n") if line]
    branches = (value.removeprefix("ref: ") for value, ref in pairs if ref == "HEAD" and value.startswith("ref: "))
    return {ref: value for value, ref in pairs if not value.startswith("ref: ")}, next(branches, None)


async def _fetch(bench: Workbench, *commits: str) -> None:
    options = ("--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules", "--no-write-fetch-head")
    await _client(bench).run("fetch", *options, bench.layout.root / ".git", *commits)


def _copy_if_hidden(store: Path, git_dir: Path) -> bool:
    """DSH's sandbox has an empty /tmp of its own, so objects that are there cannot be borrowed."""
    if not store.is_relative_to("/tmp"):
        return False
    for file in (*store.glob("pack/pack-*"), *store.glob("??/*")):
        # It is there already, or was the temporary file of a running Git.
        skipped = contextlib.suppress(FileExistsError, FileNotFoundError)
        with skipped, spot(git_dir, f"objects/{file.relative_to(store)}", make_folders=True) as copy:
            copy.fill(file)
    return True


def _put(file: Path, git_dir: Path, path: str) -> None:
    with spot(git_dir, "subagent-draft") as draft, spot(git_dir, path, make_folders=True) as final:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft.name, dir_fd=draft.folder)
        draft.fill(file)
        draft.move(final)
