"""Random edits on both sides: a merge gives what `git merge` gives, or changes nothing."""

import random
import shutil
from pathlib import Path

import pytest

from tests.checkouts.repos import Repo

NAMES = ["a", "b.txt", "-rf", "with space", "tab\tname", "line\nbreak", "汉字", "caf\udce9", '"q"', "*", ":x", "b\\s"]
FOLDERS = ["", "", "dir/", "dir/sub/", "a/", "odd dir\n/"]


def text(rng):
    return "".join(f"{rng.getrandbits(40)}\n" for _ in range(30))


def add(rng, repo, content):
    name = rng.choice(FOLDERS) + rng.choice(NAMES)
    for folder in (repo.top / name).parents:
        if folder.is_symlink() or folder.is_file():
            folder.unlink()
    repo.write({name: content})


def edit(rng, repo):
    files = repo.files()
    name = rng.choice(sorted(files)) if files else None
    kind = rng.choice(["add", "binary", "link", "delete", "rename", "mode", "move folder", *["line"] * 5])
    if kind == "binary":
        repo.write({name: b"\0" + rng.randbytes(20)}) if name and rng.random() < 0.4 else add(rng, repo, b"\0\1")
    elif kind == "link":
        add(rng, repo, Path(rng.choice(["a", "../outside", "dir", "/nowhere"])))
    elif kind == "add" or name is None or isinstance(files[name], Path):
        add(rng, repo, text(rng))
    elif kind in ("delete", "rename"):
        repo.write({name: None})
        if kind == "rename":
            add(rng, repo, files[name][0])
    elif kind == "mode":
        (repo.top / name).chmod(0o644 if files[name][1] else 0o755)
    elif kind == "move folder":
        if (repo.top / "dir").is_dir() and not (repo.top / "moved").exists():
            (repo.top / "dir").rename(repo.top / "moved")
    else:
        lines = files[name][0].splitlines(keepends=True)
        lines[rng.randrange(len(lines))] = f"changed {rng.getrandbits(40)}\n".encode()
        repo.write({name: b"".join(lines)})


def merged_by_git(top, base, ours, theirs):
    """None if Git finds a conflict."""
    oracle = Repo.init(top)

    def commit(files):
        for entry in top.iterdir():
            if entry.name != ".git":
                shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
        for name, it in files.items():
            oracle.write({name: it if isinstance(it, Path) else it[0]})
            if not isinstance(it, Path) and it[1]:
                (top / name).chmod(0o755)
        oracle.commit()

    commit(base)
    oracle.git("switch", "-qc", "theirs")
    commit(theirs)
    oracle.git("switch", "-q", "main")
    commit(ours)
    head = oracle.git("rev-parse", "HEAD")
    oracle.git("merge", "--no-ff", "-m", "Merge", "theirs", check=False)
    return oracle.files() if oracle.git("rev-parse", "HEAD") != head else None


async def one_case(seed, scratch, start):
    rng = random.Random(seed)
    repo = Repo.init(scratch / f"repo-{seed}")
    for _ in range(8):
        add(rng, repo, text(rng))
    repo.commit()
    for _ in range(rng.randrange(3)):
        edit(rng, repo)
    base = repo.files()
    checkout, child = await start(repo, str(seed))
    assert child.files() == base
    for side in (repo, child):
        for _ in range(rng.randrange(1, 5)):
            edit(rng, side)
            if rng.random() < 0.3:
                side.commit() if rng.random() < 0.5 else side.git("add", "-A")
    ours, theirs, bookkeeping = repo.files(), child.files(), repo.bookkeeping()
    expected = merged_by_git(scratch / f"oracle-{seed}", base, ours, theirs)
    result = await checkout.merge()
    assert (result.status == "conflict") == (expected is None)
    assert repo.files() == (ours if expected is None else expected)
    assert repo.bookkeeping() == bookkeeping
    if expected is None:
        assert result.files
        assert (await checkout.merge()).status == "conflict", "an unresolved conflict was merged"
        assert repo.files() == ours
    else:
        assert (child.files(), await checkout.changes()) == (theirs, [])
    return result.status


@pytest.mark.parametrize("first_seed", [0, 20, 40])
@pytest.mark.sampled(always=["[0]"])
async def test_a_merge_gives_what_git_gives_or_changes_nothing(scratch, start, first_seed):
    statuses = []
    for seed in range(first_seed, first_seed + 20):
        print("seed", seed)
        statuses.append(await one_case(seed, scratch, start))
    assert {"merged", "conflict"} <= set(statuses)
