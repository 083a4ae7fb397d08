"""Merges onto one branch are checked ahead of each other, and each commit has passed exactly as it stands."""

import asyncio
import sys
from random import Random
from types import SimpleNamespace

import pytest

from dsh_subagent_templates.core.changes import CheckResult, Merge
from dsh_subagent_templates.core.errors import CallError
from dsh_subagent_templates.service.commands.branch_queue import BranchQueues
from dsh_subagent_templates.service.commands.landing import Landing
from dsh_subagent_templates.service.resources.check_turns import Sharing, is_shared_service
from dsh_subagent_templates.service.resources.checker import Checker
from tests.checkouts.repos import edited
from tests.checkouts.test_branches import filtered  # noqa: F401
from tests.checkouts.test_checked_merges import WEIGH, load


class PaperBranch:
    """A branch whose commits are tuples of weights, with no Git. A commit passes if they add up to 20 at most."""

    def __init__(self, random):
        self.random, self.tip, self.passed, self.checks = random, (0,), set(), 0

    async def pause(self):
        for _ in range(self.random.randrange(12)):
            await asyncio.sleep(0)

    def landing(self, weight):
        async def propose(branch, message, onto, snapshot):
            await self.pause()
            commit = (*(parent := onto or self.tip), weight)
            files = SimpleNamespace(commit=commit, note=lambda _: self.pause())
            proposal = {"work": SimpleNamespace(snapshot=""), "result": Merge("merged", (), commit), "files": files}
            return SimpleNamespace(parent=parent, commit=commit, checked=None, own_check=None, **proposal)

        async def of_landing(child, files):
            self.checks += 1
            await self.pause()
            self.passed |= {files.commit} if sum(files.commit) <= 20 else set()
            return CheckResult("passed" if files.commit in self.passed else "failed")

        async def still_holds(proposal):
            await self.pause()
            return proposal.parent == self.tip

        async def land(proposal, **_):
            if not await still_holds(proposal):
                return None
            assert proposal.commit in self.passed
            self.tip = proposal.commit
            await self.pause()
            return proposal.result

        async def hand_back(proposal):
            assert sum(self.tip) + weight > 20, "it was blamed for work that never landed"

        parts = {"propose": propose, "land": land, "still_holds": still_holds, "hand_back": hand_back}
        checkout = SimpleNamespace(label="", repeated_merge=lambda _: self.pause(), **parts)
        checker = SimpleNamespace(of_landing=of_landing)
        return Landing(None, checkout, checker, asyncio.Lock, "night", "", None, ("passed",), None, True)


@pytest.mark.parametrize("seed", range(200))
async def test_any_order_of_arrivals_failures_and_stops_lands_just_what_has_passed(seed):
    random, queues = Random(seed), BranchQueues()
    branch, is_calm = PaperBranch(random), seed % 4 == 0

    async def merge(weight):
        with queues.join("repository", "night") as place:
            return await branch.landing(weight).run(place)

    weights, merges = [1 if is_calm else random.randint(1, 12) for _ in range(8)], []
    for weight in weights:
        merges.append(asyncio.create_task(merge(weight)))
        await branch.pause()
        if not is_calm and random.random() < 0.3:
            random.choice(merges).cancel()
    await asyncio.wait_for(asyncio.wait(merges), 30)

    landed = [it.result().commit for it in merges if not it.cancelled() and it.result().status == "merged"]
    assert all(branch.tip[: len(commit)] == commit for commit in landed) and len(set(landed)) == len(landed)
    assert not is_calm or len(landed) == branch.checks == 8


@pytest.mark.slow
async def test_several_landings_are_checked_at_once_and_a_failure_goes_back_to_its_child(team, repo, monkeypatch):
    repo.commit(load("first", 1))
    team.checker.sharing["top"] = Sharing(4)
    weights = {"a": 6, "b": 1, "heavy": 6, "c": 1}
    children = [(await team.finish(name, WEIGH, load(name, weight)))[0] for name, weight in weights.items()]
    together, judge, judged = asyncio.Barrier(3), Checker._judge, []

    async def in_company(self, child, *args):
        judged.append(child.name)
        if len(judged) <= 3:
            await asyncio.wait_for(together.wait(), 120)
        return await judge(self, child, *args)

    monkeypatch.setattr(Checker, "_judge", in_company)
    merges = await asyncio.gather(*(team.merge(child, branch="night") for child in children))

    assert [it.status for it in merges] == ["merged", "merged", "check-failed", "merged"]
    assert repo.git("rev-list", "main..night").split() == [merges[n].commit for n in (3, 1, 0)]
    assert "a" not in judged and judged.count("b") == 1  # the first had passed as it stood
    assert merges[2].output == "weight 14" and await team.state(children[2]) == "failed"
    assert (team.merging._checkouts.checkout(children[2]).root / "load/b").exists()


@pytest.mark.slow
async def test_a_conflict_with_a_branch_goes_back_to_the_child(team, repo):
    repo.write({"draft.md": "Not committed\n"})
    (one, first), (two, second) = [await team.hire(name, None) for name in ("one", "two")]
    first.write({"a.txt": edited(5, by="one")})
    second.write({"a.txt": edited(5, by="two")})
    await team.merge(one, branch="night")

    assert await team.merge(two, branch="night") == Merge("conflict", ("a.txt",))
    assert "one 5" in second.read("a.txt") and (await team.merge(two, branch="night")).status == "conflict"
    second.write({"a.txt": edited(5, by="both")})
    assert (await team.merging._checkouts.checkout(two).refresh()).files == ()  # it follows the branch now
    assert (await team.merge(two, branch="night")).files == ("a.txt",)
    assert repo.git("show", "night:a.txt") + "\n" == edited(5, by="both") and "draft" not in repo.git(
        "ls-tree", "night"
    )


@pytest.mark.slow
async def test_a_filtered_file_is_checked_as_the_branch_has_it(team, filtered):  # noqa: F811
    verify = ["sh", "-c", "! { grep -q new model.bin && test -e reader; }"]
    one, _ = await team.finish("one", verify, {"model.bin": b"\0new"})
    two, _ = await team.finish("two", verify, {"reader": ""})

    assert [(await team.merge(it, branch="night")).status for it in (one, two)] == ["merged", "check-failed"]


@pytest.mark.slow
@pytest.mark.parametrize("if_taken", ["raise", "pass"])
async def test_checks_that_share_a_port_get_their_own_verdicts(team, unused_tcp_port, if_taken):
    """A check that finds the port taken fails, or worse, passes on the server of another."""
    serve = f"""
import os, socket, sys, time
try:
    server = socket.create_server(("127.0.0.1", {unused_tcp_port}))
except OSError:
    {if_taken}
    time.sleep(3)
else:
    time.sleep(3)
    sys.exit(os.path.exists("bad") and "{if_taken}" == "pass")
"""
    reasons, hired = [], [await team.hire(name, [sys.executable, "-S", "-c", serve]) for name in "ab"]
    team.checker.sharing["top"] = Sharing(2, reasons.append)
    for _, files in hired:
        files.write({"bad": ""})
    found = await asyncio.gather(*(team.checker.of_work(child) for child, _ in hired))

    assert {it.state for it in found} == {"passed" if if_taken == "raise" else "failed"} and len(reasons) == 1


def test_a_database_on_another_machine_counts_as_shared_and_a_website_does_not():
    places = [("192.0.2.1", 5432), ("127.0.0.1", 443), ("192.0.2.1", 443), ("127.0.0.1", 40_000)]
    assert [is_shared_service(*place) for place in places] == [True, True, False, False]


@pytest.mark.parametrize("how", [{"branch": "night"}, {"commit": True}], ids=["branch", "commit"])
async def test_a_commit_is_signed_as_the_user_has_set_it(team, repo, scratch, how):
    (signer := scratch / "signer").write_text("#!/bin/sh\nexit 1\n")
    signer.chmod(0o700)
    for key, value in {"commit.gpgSign": "yes", "gpg.program": signer, "user.name": "Kim"}.items():
        repo.git("config", key, value)
    child, own = await team.hire("child", None)
    own.write({"new.txt": "new\n"})
    before = repo.everything()
    with pytest.raises(CallError, match="could not sign"):
        await team.merge(child, **how)
    assert repo.everything() == before

    signer.write_text("#!/bin/sh\ncat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo Signed\n")
    merge = await team.merge(child, **how)
    stored = repo.git("cat-file", "commit", how.get("branch", "main"))
    assert "\ngpgsig Signed\n" in stored and "\nauthor Kim " in stored and stored.endswith("\n\nchild")
    assert repo.git("rev-parse", how.get("branch", "main")) == merge.commit and merge.files == ("new.txt",)
