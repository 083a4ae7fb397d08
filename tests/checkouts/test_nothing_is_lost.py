"""A user and children use real Git in any order, while we merge, undo, discard and delete, and are killed.

Each save writes a word that is written nowhere else. A word that an action of ours takes from the user's files, or from
everywhere, is owed: `undo` must be able to bring it back, now and at the end. `SEEDS=200` tries more orders.
"""

import asyncio
import contextlib
import itertools
import os
import random
import re
import shutil
import signal
import subprocess

import pytest

from dsh_subagent_templates.checkouts import CheckoutError, Checkouts, attic, commit_points, counting, ignored
from dsh_subagent_templates.checkouts.origin import Origin
from dsh_subagent_templates.checkouts.record import Record
from tests.checkouts.repos import LINES, Repo, remove, ship

ROUNDS = 14
SECRET = "the-password"
WORD = re.compile(r"\b(?:user|ann|bob)-\d+\b")
FILES = ["a.txt", "a.txt", "b.txt", "draft.md", "new/file.txt", "report.log", "report.log"]
ACTIONS = ["merge"] * 4 + ["commit", "ship", "undo", "discard", "delete", "delete"]
GIT = [
    ["add -A -- . :!.env", "commit -m Work"],
    ["switch -C side"],
    ["switch main"],
    ["checkout -B fix origin/main"],
    ["reset --hard"],
    ["reset --hard HEAD~"],
    ["reset --soft HEAD~"],
    ["stash"],
    ["stash pop"],
]


class World:
    def __init__(self, root, seed):
        self.root, self.rng, self.numbers = root, random.Random(seed), itertools.count()
        files = {"a.txt": LINES, "b.txt": LINES, ".gitignore": "*.log\n.env\n", ".worktreeinclude": ".env\n"}
        self.user = Repo.init(root / "repo", files, "--template=").write({".env": SECRET})
        self.user.git("update-ref", "refs/remotes/origin/main", "HEAD")
        self.checkouts = Checkouts(root / "checkouts")
        self.children = {name: self.checkouts.of(name) for name in ("ann", "bob")}
        self.owed, self.given_up = set(), set()
        self.overwritten = {name: set() for name in self.children}
        self.save("user", self.user)

    def play(self):
        for _ in range(ROUNDS):
            name = self.rng.choice(sorted(self.children))
            checkout = self.children[name]
            if not checkout.exists:
                self.ours(self.rng.choice(["create", "create", "undo"]), name)
            for _ in range(self.rng.randrange(5)):
                is_child = checkout.exists and self.rng.random() < 0.7
                self.theirs(*((name, Repo(checkout.root)) if is_child else ("user", self.user)))
            self.ours(self.rng.choice(ACTIONS), name)
        self.user.git("gc", "--prune=now")
        self.collect(self.owed - self.given_up)

    # What people and models do

    def theirs(self, name, repo):
        before = words(repo)
        if self.rng.random() < 0.6:
            self.save(name, repo)
            self.overwritten.get(name, set()).update(before - words(repo))
        elif name != "user" and self.rng.random() < 0.3:
            print(name, "stops ignoring .env")
            repo.commit({".gitignore": "*.log\n"})
        else:
            for line in self.rng.choice(GIT):
                print(name, "git", line)
                repo.git(*line.split(), check=False)
            if name != "user" and "stash pop" in line:  # that applies an edit, which may replace anything
                self.overwritten[name].update(before - words(repo))
        self.given_up |= {word for word in before - words(repo) if name == "user" or word.startswith(name)}

    def save(self, name, repo):
        path = self.rng.choice(FILES)
        lines = repo.read(path).splitlines() if (repo.top / path).exists() else [""]
        lines = [line for line in lines if not line.startswith(("<<<<<<<", "=======", ">>>>>>>"))]
        taken = [number for number, line in enumerate(lines) if WORD.match(line)]
        number = self.rng.choice(taken) if taken and self.rng.random() < 0.5 else self.rng.randrange(len(lines))
        lines[number] = f"{name}-{next(self.numbers)}"
        print(name, "saves", lines[number], "in", path)
        repo.write({path: "\n".join(lines) + "\n", "MERGE_CONFLICTS.txt": None})

    # What we do

    def ours(self, action, name):
        checkout, kill_at = self.children[name], self.rng.choice([None, None, None, self.rng.randrange(6)])
        calls = {
            "create": lambda: checkout.create(self.user.top),
            "merge": checkout.merge,
            "commit": lambda: checkout.merge(commit="Work"),
            "ship": lambda: ship(checkout, "shipped", "Work"),
            "undo": checkout.undo,
            "discard": checkout.discard,
            "delete": lambda: remove(checkout, name),
        }
        print(action, name, "" if kill_at is None else f"with a kill at point {kill_at}")
        everywhere, users, files = self.visible(), words(self.user), self.user.files()
        started_on = checkout.exists and checkout.record.history.branch
        run_until_killed(calls[action], kill_at)
        asyncio.run(self.checkouts.recover())
        gone = users - words(self.user)
        if action in ("merge", "commit"):
            assert gone <= self.overwritten[name], f"a merge took out {gone}, which the child never touched"
            is_there = self.user.git("symbolic-ref", "HEAD") == started_on
            assert is_there or self.user.files() == files, "merged on another branch"
        elif action != "undo":
            assert self.user.files() == files
        if action in ("ship", "delete", "commit"):
            history = self.user.git("log", "-p", "--branches=subagents/*", "--branches=shippe[d]", "main")
            assert SECRET not in history, "a secret became a commit"
            assert not re.search(r"^\+<<<<<<< subagent", history, re.MULTILINE), "markers became a commit"
        if lost := (gone | everywhere - self.visible()) - self.given_up:
            self.owed |= lost
            with self.on_a_copy():
                self.collect(lost, for_user=gone - self.given_up if action != "undo" else set())

    def visible(self):
        """In the user's files, or in the files or the repository of a checkout."""
        found = words(self.user)
        for child in (Repo(it.root) for it in self.children.values() if it.root.exists() and it.record.start):
            own = child.git("log", "-p", "--format=", "--branches", "--glob=refs/stas[h]", "-m", check=False)
            found |= words(child) | set(WORD.findall(own))
        return found

    def collect(self, wanted, for_user=frozenset()):
        """Undo one action after another until each word has been seen again."""
        wanted, for_user = wanted - self.visible(), for_user - words(self.user)
        pending = sorted(asyncio.run(self.checkouts.actions()), key=lambda action: -action.time)
        while wanted or for_user:
            assert pending, f"no command brings back {wanted | for_user}"
            action = pending.pop(0)
            with contextlib.suppress(CheckoutError):
                try:
                    asyncio.run(self.checkouts.undo(action, force=True))
                except CheckoutError as error:
                    if "newer work" not in str(error):
                        raise
                    asyncio.run(next(it for it in self.children.values() if it.label == action.label).discard())
                    asyncio.run(self.checkouts.undo(action, force=True))
            wanted, for_user = wanted - self.visible(), for_user - words(self.user)

    @contextlib.contextmanager
    def on_a_copy(self):
        original = self.root.with_name("original")
        self.root.rename(original)
        subprocess.run(["cp", "-a", original, self.root], check=True)
        yield
        shutil.rmtree(self.root)
        original.rename(self.root)


def words(repo):
    return {word for content, _ in repo.files().values() for word in WORD.findall(content.decode())}


def run_until_killed(call, kill_at):
    """In a process of its own, which gets a real SIGKILL at its `kill_at`th commit point."""
    if (pid := os.fork()) == 0:
        status, points = 1, itertools.count()
        try:
            commit_points.reached = lambda _: next(points) == kill_at and os.kill(os.getpid(), signal.SIGKILL)
            try:
                asyncio.run(call())
            except CheckoutError as error:
                os.write(1, f"  refused: {error}\n".encode())
                if "`git " in str(error).partition("failed")[0] and "failed" in str(error):
                    raise  # not a refusal, but a failure of Git's
            status = 0
        finally:
            os._exit(status)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) in (0, -signal.SIGKILL)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "4"))))
def test_every_saved_version_can_be_had_back(scratch, seed):
    World(scratch / "world", seed).play()


async def _as_if_unmoved(bench, anchor, tree):
    return counting.Delta(bench.record.base, tree)


async def _nothing(*_):
    return ()


def _delete_all_files(root, *_):
    Repo(root).write(dict.fromkeys(Repo(root).files()))


def _forget_the_merge(record, merged, *_):
    return record.agreeing(merged.later)


RULES = {
    "a move of HEAD is no change": (4, counting, "delta", _as_if_unmoved),
    "a removed checkout is kept": (1, attic, "put_away", attic.erase),
    "ignored files are kept": (1, attic, "_delete_replaceable", _delete_all_files),
    "a merge is recorded": (5, Record, "after", _forget_the_merge),
    "included files are private": (1, ignored, "_stored", lambda bench: {}),
    "a merge needs its branch": (0, Origin, "require_branch", _nothing),
}


@pytest.mark.sampled
@pytest.mark.parametrize("rule", RULES)
def test_it_fails_without_a_rule(scratch, monkeypatch, rule):
    """The first seed is one that soon shows the fault."""
    first_seed, *replacement = RULES[rule]
    monkeypatch.setattr(*replacement)
    with pytest.raises(AssertionError, match=r"no command brings back|never touched|became a commit|another branch"):
        for seed in range(first_seed, first_seed + 20):
            print("seed", seed)
            World(scratch / str(seed) / "world", seed).play()
