"""Without force, no merge turns a folder that passes its check into one that fails."""

import asyncio
import contextlib
import subprocess
import sys
from random import Random

import pytest

from dsh_subagent_templates.core.errors import CallError
from dsh_subagent_templates.service.resources.checker import Checker
from tests.support import processes

pytestmark = pytest.mark.slow

LIMIT = 10
# The weights in `load` must add up to ten at most, so two changes can each pass and together fail.
WEIGH = ["sh", "-c", f'sum=$(cat load/* | wc -l); echo "weight $sum"; touch left-by-check; test $sum -le {LIMIT}']


def load(name, weight):
    return {f"load/{name}": "x\n" * weight}


def weight_of(repo):
    return sum(len(file.read_text().split()) for file in (repo.top / "load").iterdir())


@pytest.fixture(autouse=True)
def loaded(repo):
    repo.commit(load("first", 1))


@pytest.fixture
def checks(monkeypatch):
    """The files of each check that runs."""
    seen, in_copy = [], Checker._in_copy

    async def counted(self, child, files, *args, **options):
        seen.append(files.delta.tree)
        return await in_copy(self, child, files, *args, **options)

    monkeypatch.setattr(Checker, "_in_copy", counted)
    return seen


async def test_two_that_pass_alone_are_not_both_merged(team, repo, checks):
    (one, _), (two, _) = [await team.finish(name, WEIGH, load(name, 6)) for name in ("one", "two")]
    assert (await team.merge(one)).files == ("load/one",) and len(checks) == 2  # the same files had passed
    before = repo.files()

    merge = await team.merge(two)
    assert (merge.status, merge.output, merge.parent_fails) == ("check-failed", "weight 13", False)
    assert repo.files() == before and await team.state(two) == "failed"
    assert (team.merging._checkouts.checkout(two).root / "load/one").exists()
    with pytest.raises(CallError, match="did not pass its check"):
        await team.merge(two)
    assert (await team.merge(two, force=True)).status == "merged" and weight_of(repo) == 13


async def test_the_child_is_not_blamed_for_a_folder_that_fails_alone(team, repo):
    child, _ = await team.finish("child", WEIGH, load("child", 1))
    repo.write(load("users", 20))

    merge = await team.merge(child)
    assert (merge.status, merge.parent_fails) == ("check-failed", True) and await team.state(child) == "passed"
    repo.write(load("users", 2))
    assert (await team.merge(child)).status == "merged"


async def test_work_that_changed_after_its_check_is_stale_and_is_checked_again(team, repo):
    child, own = await team.hire("child", WEIGH)
    own.write(load("child", 1))
    await team.checker.of_work(child)
    own.write(load("late-job", 20))

    assert await team.state(child) == "stale"
    assert (await team.merge(child)).status == "check-failed" and weight_of(repo) == 1


async def test_a_branch_gets_only_what_passes_on_it(team, repo):
    (one, _), (two, _) = [await team.finish(name, WEIGH, load(name, 6)) for name in ("one", "two")]

    assert (await team.merge(one, branch="night")).status == "merged"
    tip = repo.git("rev-parse", "night")
    assert (await team.merge(two, branch="night")).status == "check-failed" and repo.git("rev-parse", "night") == tip


async def test_work_that_needs_its_own_edits_to_the_judges_is_merged_only_by_name(team, repo):
    repo.commit({"limit": "1"})
    verify = ["sh", "-c", "test $(cat load/* | wc -l) -le $(cat limit)"]
    child, found = await team.finish("child", verify, load("child", 5) | {"limit": "99"})
    assert found.edited == ("limit",)

    with pytest.raises(CallError, match="Merge it by its name"):
        await team.merge(child, named=False)
    assert (await team.merge(child)).edited == ("limit",)


async def test_the_check_is_told_the_tasks_name_and_its_files(team):
    verify = ["sh", "-c", 'echo "$SUBAGENT_NAME: $SUBAGENT_CHANGED_FILES in $PWD"; false']
    child, found = await team.finish("$(a name)", verify, {"one file": "", "a.txt": None})

    assert found.output == f"$(a name): a.txt\none file in {child.spec.root}"


async def test_checks_that_bind_one_port_do_not_fail_each_other(team, unused_tcp_port):
    bind = f"import socket, time; held = socket.create_server(('127.0.0.1', {unused_tcp_port})); time.sleep(0.3)"
    children = [(await team.hire(name, [sys.executable, "-c", bind]))[0] for name in "abc"]

    assert {found.state for found in await asyncio.gather(*map(team.checker.of_work, children))} == {"passed"}


@pytest.mark.parametrize("program", ["no-such-program", "./no-such-script", "./a.txt"])
async def test_a_check_that_cannot_start_is_found_beforehand(team, program):
    with pytest.raises(CallError, match="of its `verify` was not found, or cannot be run"):
        await team.checker.require_program((await team.hire("child", [program]))[0])
    await team.checker.require_program((await team.hire("other", ["true"]))[0])


async def killed_merge(team, child, after):
    """The command, killed that long after it has begun its check, if it runs one."""
    home, words = team.merging._store.home, [sys.executable, "-m", "dsh_subagent_templates", "merge"]
    with subprocess.Popen([*words, team.merging.label(child), "--home", home], stdout=subprocess.DEVNULL) as process:
        copy = team.merging._checkouts.checkouts.of(f"check-{team.checker._place(child)}").root
        while process.poll() is None and not copy.exists():
            await asyncio.sleep(0.01)
        await asyncio.sleep(after)
        if process.poll() is None:
            processes.kill_all([*processes.descendants(process.pid), process])
    await team.merging._checkouts.recover()


async def play(team, seed, monkeypatch):
    """Returns the most that the folder ever weighed."""
    random, repo, of_merge = Random(seed), team.repo, Checker.of_merge

    def user_edits():
        """The user never breaks the check."""
        if room := max(LIMIT - weight_of(repo), 0):
            repo.write(load(f"users-{random.random()}", random.randint(1, min(room, 3))))

    async def with_an_edit(*args):
        found = await of_merge(*args)
        if random.random() < 0.4:
            user_edits()
        return found

    async def merge(child, how):
        with contextlib.suppress(CallError, TimeoutError):
            if how == "killed":
                await killed_merge(team, child, random.uniform(0, 0.8))
            else:
                await asyncio.wait_for(team.merge(child), random.uniform(0.1, 1) if how == "stopped" else None)
        weights.append(weight_of(repo))

    monkeypatch.setattr(Checker, "of_merge", with_an_edit)
    weights = []
    for round_ in range(2):
        repo.write({f"load/{file.name}": None for file in (repo.top / "load").iterdir() if file.name != "first"})
        names = [f"child-{round_}-{number}" for number in range(4)]
        children = [(await team.finish(name, WEIGH, load(name, random.randint(4, 6))))[0] for name in names]
        await asyncio.gather(*map(merge, children, random.sample(["plain", "plain", "stopped", "killed"], 4)))
        weights.append(weight_of(repo))
        assert weights[-1] > 1, "nothing was merged"
    return max(weights)


@pytest.mark.sampled(always=["0"])
@pytest.mark.parametrize("seed", range(4))
async def test_the_folder_passes_through_concurrent_merges_edits_stops_and_kills(team, seed, monkeypatch):
    assert await play(team, seed, monkeypatch) <= LIMIT


@pytest.mark.sampled
async def test_it_notices_when_a_merge_takes_the_childs_own_pass(team, monkeypatch):
    async def passes(*_):
        return ()

    monkeypatch.setattr("dsh_subagent_templates.checkouts.merging.Merger._require_pass", passes)
    assert await play(team, 0, monkeypatch) > LIMIT


@pytest.mark.parametrize("branch", [None, "night"])
async def test_only_the_work_that_was_seen_is_merged_or_discarded(team, repo, branch):
    child, own = await team.hire("child", None)
    own.write(load("child", 1))
    first = (await team.merging.waiting(child)).snapshot
    own.write(load("child", 2))
    second = (await team.merging.waiting(child)).snapshot

    with pytest.raises(CallError, match="changed since you saw it"):
        await team.merge(child, snapshot=first, branch=branch)
    assert (await team.merge(child, snapshot=second, branch=branch)).files == ("load/child",)
    with pytest.raises(CallError, match="changed since you saw it"):
        await team.merging.discard(child, snapshot=second)
