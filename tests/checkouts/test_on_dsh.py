"""Isolated children of a real DSH session."""

import fcntl
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest

from dsh_subagent_templates.testing import Call
from tests.backends.agents import AGENTS
from tests.backends.hosting import OutsideStage, entries, outside
from tests.checkouts.hosting import CONFIG, VERIFY, bash, checkout_of, delete, finish, merge, tool_results
from tests.checkouts.repos import LINES, Repo, edited
from tests.stage import Gate
from tests.support import Dsh, processes

pytestmark = pytest.mark.slow
_numbers = itertools.count()


@pytest.fixture(scope="module")
def host(shared_model):
    """Not under /tmp, which DSH's sandbox treats in a way of its own."""
    env = {"PYTHONPATH": str(Path(__file__).with_name("traps"))}
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        root, templates = (
            Path(folder).resolve(),
            [*CONFIG["templates"], outside("codex", isolation="worktree", verify=VERIFY)],
        )
        config = CONFIG | {"backends": entries(shared_model, root, "codex"), "templates": templates}
        with closing(Dsh(root, shared_model, config=config, env=env)) as host:
            yield host.start()
            print(host.stderr)


@pytest.fixture
def stage(shared_stage):
    return shared_stage


@pytest.fixture
def repo(host):
    return Repo.init(host.root / f"repo-{next(_numbers)}", {"a.txt": LINES, "src/b.txt": "b\n"})


@pytest.fixture
def parent(stage, host, repo):
    return stage.session(host, cwd=repo.top)


@pytest.mark.sampled
def test_eight_change_one_repository_at_once(parent, stage, repo):
    repo.write({"stashed.txt": "stashed\n"}).git("stash", "-u")
    repo.write({"staged.txt": "staged\n"}).git("add", "-A")
    repo.write({"src/b.txt": "unstaged\n", "untracked.txt": "untracked\n"})
    before, files = repo.bookkeeping(), repo.files()
    together = threading.Barrier(8)

    def worker(number, line):
        def edit(request):
            together.wait(100)
            look = "cat staged.txt src/b.txt untracked.txt"
            commit = " && git commit -qam Work" if number % 2 else ""
            return bash(f"{look} > seen-{number}.txt && sed -i 's/^line {line}$/by {number}/' a.txt{commit}")

        return stage.delegate(f"w{number}", "coder", edit, "Done.", background=False)

    lines = [1, 4, 7, 10, 13, 16, 19, 1]
    reports = parent.call(*(worker(number, line) for number, line in enumerate(lines)))
    for number, report in enumerate(reports):
        assert "[Not merged yet: 2 files, +4 -1. merge_subagent applies them.]" in report
        assert f'- "a.txt" modified, +1 -1\n- "seen-{number}.txt" added, +3 -0' in report
    assert repo.files() == files

    *clean, conflict = parent.call(*(merge(f"w{number}") for number in range(8)))
    assert all(result.startswith("Merged 2 files") for result in clean), clean
    assert 'conflict with yours in:\n- "a.txt"' in conflict
    assert "seen-7.txt" not in repo.files()
    assert "conflict with yours" in parent.call(merge("w7"))
    parent.message("w7", bash("sed -i -E '/^(<<<<<<<|=======|>>>>>>>)/d' a.txt"), "Kept both.")
    assert '- "a.txt" modified, +1 -0' in parent.received(1)[0]
    parent.wait_for_statuses(**{f"w{number}": "idle" for number in range(8)})
    assert parent.call(merge("w7")).startswith("Merged 2 files")

    expected = LINES.replace("line 1\n", "by 7\nline 1\n")
    for number, line in enumerate(lines[:7]):
        expected = expected.replace(f"line {line}\n", f"by {number}\n")
    assert repo.read("a.txt") == expected
    assert {repo.read(f"seen-{number}.txt") for number in range(8)} == {"staged\nunstaged\nuntracked\n"}
    assert "branch" not in parent.call(delete("*"))
    assert repo.bookkeeping() == before
    assert repo.branches() == ["main"]


@pytest.mark.parametrize("place", ["elsewhere", "under /tmp"])
def test_it_can_use_git_and_cannot_write_to_its_parent_or_a_sibling(stage, host, repo, tmp_path, place):
    repo = repo if place == "elsewhere" else Repo.init(tmp_path / "repo", {"a.txt": LINES})
    parent = stage.session(host, cwd=repo.top)
    sibling = checkout_of(finish(parent, "sibling", "coder", "Done.")[1])
    targets = [repo.top / "escaped", sibling.top / "escaped", sibling.top.parent / "escaped"]
    _, child = finish(
        parent,
        "w",
        "coder",
        bash("echo more >> a.txt && git status -s && git diff --stat && git commit -qam Mine && git log --format=%s"),
        *(bash(f"echo x > {target}") for target in targets),
        *(Call("write", file_path=str(target), content="x") for target in targets),
        Call("write", file_path="own.txt", content="x"),
    )
    assert " M a.txt\n a.txt | 1 +" in tool_results(child)[0] and "Mine\nA commit" in tool_results(child)[0]
    assert [target for target in targets if target.exists()] == []
    assert checkout_of(child).read("own.txt") == "x"
    assert f"a private Git checkout of your parent's files in {repo.top}" in child.first_request.text
    assert child.id.removeprefix("subagent-") not in child.first_request.text + child.first_request.system


def test_nothing_that_it_plants_is_run_outside_its_sandbox(parent, stage, host, repo):
    mark = host.root / "sprung"
    plant = bash(
        f"printf '#!/bin/sh\\necho $0 $* >> {mark}\\n' > trap; chmod +x trap; mkdir .git/hooks; "
        "for hook in post-index-change reference-transaction post-checkout; do cp trap .git/hooks/$hook; done; "
        "for key in core.fsmonitor filter.t.clean filter.t.smudge diff.external; do git config $key $PWD/trap; done; "
        "echo '* filter=t' | tee .gitattributes > .git/info/attributes; echo more >> a.txt"
    )
    helper = stage.delegate("helper", "plain", bash("echo helper >> a.txt"), "Done.", background=False)
    _, child = finish(parent, "w", "coder", plant, helper, "Done.")
    parent.message("w", bash("echo again >> a.txt"), "Done again.")
    parent.received(1)
    parent.wait_for_statuses(w="idle")
    assert "+again" in parent.call(Call("read_subagent", name="w", part="diff"))
    assert parent.call(merge("w")).startswith("Merged 3 files")
    assert repo.read("a.txt") == LINES + "more\nhelper\nagain\n"
    assert not mark.exists(), mark.read_text()
    checkout_of(child).git("status", check=False)
    assert mark.exists(), "plain Git should have run what was planted"


def test_a_merge_needs_the_right_to_write_and_an_idle_isolated_child(parent, repo):
    gate = Gate()
    parent.start("w", "coder", bash("echo more >> a.txt"), gate)
    gate.wait()
    assert "still works" in parent.call(merge("w"))
    gate.open()
    parent.received(1)
    finish(parent, "shared", "plain", "Done.")
    assert "is not isolated" in parent.call(merge("shared"))
    parent.command("/permission read-only")
    assert "it is read-only" in parent.call(merge("w"))
    assert repo.read("a.txt") == LINES


def test_several_are_merged_at_once_but_no_failed_work_by_tool_or_page(parent, host, repo):
    report, _ = finish(parent, "one", "coder", bash("echo out > .gitignore; touch one out"), "Done.")
    assert 'hand one in with `git add -f`:]\n- "out"' in report
    report, bad = finish(parent, "bad", "checked", bash("touch bad"), "Done.", "Done.", "Done.")
    assert "Its check failed, so they cannot be merged" in report and "merge_subagent" not in report
    finish(parent, "two", "coder", bash("touch two"), "Done.")

    assert "Wrong arguments" in parent.call(Call("merge_subagent", name="bad", force=True))
    said = parent.call(Call("merge_subagent", names=["one", "bad", "two"]))
    assert said.count("Merged ") == 2 and 'the work of "bad" did not pass its check' in said
    seen = host.api("subagentTemplates/call", {"request": {"action": "changes", "child": bad.id}})["snapshot"]
    request = {"action": "merge", "child": bad.id, "snapshot": seen}
    assert host.api("subagentTemplates/call", {"request": request}) == {"asks": "failed"}
    assert {"one", "two"} <= set(repo.files()) and "bad" not in repo.files()


def test_deleting_names_the_branch_with_the_unmerged_work(parent, repo):
    _, child = finish(parent, "My fix", "coder", bash("echo more >> a.txt"), "Done.")
    checkout = checkout_of(child)
    assert 'work of "My fix" is kept on the Git branch subagents/my-fix.' in parent.call(delete("My fix"))
    assert repo.git("show", "subagents/my-fix:a.txt").endswith("more")
    assert not checkout.top.parent.exists()


def test_without_its_checkout_it_fails_and_does_not_touch_the_parents_files(parent, repo):
    _, child = finish(parent, "w", "coder", "Done.")
    shutil.rmtree(checkout_of(child).top)
    parent.message("w", bash("echo more >> a.txt"), "Done.")
    assert "is gone. Delete this subagent" in parent.received(1)[0]
    assert (repo.read("a.txt"), len(child.stage.requests(child.prompt))) == (LINES, 1)


@pytest.mark.sampled
def test_after_a_discard_it_starts_anew_whoever_speaks_to_it(parent, host, repo):
    def discard():
        command = [sys.executable, "-m", "dsh_subagent_templates", "discard", "w"]
        subprocess.run(command, cwd=repo.top, env=host.env, check=True)

    _, child = finish(parent, "w", "coder", bash("touch first"), "Done.")
    discard()
    parent.message("w", bash("touch second"), "Done.")
    assert '1 file, +0 -0. merge_subagent applies them.]\n- "second"' in parent.received(1)[0]
    parent.wait_until_idle()
    discard()
    child.say(bash("touch third"), "Done.")
    assert '1 file, +0 -0. merge_subagent applies them.]\n- "third"' in parent.received(2)[1]


@pytest.mark.sampled
def test_other_sessions_go_on_while_a_checkout_is_made(parent, stage, host, repo):
    before = set(host.home.glob("subagent-checkouts/*/shadow"))
    fcntl.flock(lock := os.open(repo.top, os.O_RDONLY), fcntl.LOCK_EX)
    try:
        result = parent.begin(stage.delegate("slow", "coder", "Done.", background=False))
        host.wait_until(lambda: set(host.home.glob("subagent-checkouts/*/shadow")) - before)
        report, _ = finish(stage.session(host), "quick", "plain", "Done.")
        assert "finished" in report
    finally:
        os.close(lock)
    assert "It has no changes to merge" in result()[0]


@pytest.mark.sampled
def test_merging_is_offered_only_where_something_is_isolated(stage, host, repo):
    def tools_with(*ids):
        host.set_config(config | {"templates": [it for it in config["templates"] if it["id"] in ids]})
        listed = lambda: "- coder:" in str(plain.next_request().body["tools"])  # noqa: E731
        host.wait_until(lambda: listed() == ("coder" in ids))
        return ["merge_subagent" in session.next_request().tools for session in (plain, isolating)]

    config = host.config
    plain, isolating = stage.session(host, cwd=repo.top), stage.session(host, cwd=repo.top)
    assert "merge_subagent" not in (first := plain.next_request()).tools
    assert "The coder template. (Isolated: merge it afterwards.)" in str(first.body["tools"])
    finish(plain, "w", "plain", "Done.")
    finish(isolating, "w", "coder", "Done.")
    try:
        assert tools_with("plain") == [False, True]
    finally:
        assert tools_with(*(it["id"] for it in config["templates"])) == [True, True]


def test_a_refusal_names_the_remedy_and_leaves_nothing(stage, host):
    parent, before = stage.session(host), sorted(host.home.glob("subagent-checkouts/*"))
    assert "is not in a Git repository. Run `git init`" in parent.call(stage.delegate("w", "coder"))
    assert "list_subagents" not in parent.next_request().tools
    assert sorted(host.home.glob("subagent-checkouts/*")) == before


def test_cwd_moves_a_child_and_widens_no_rights(parent, stage, host, repo):
    (beyond := host.root / "outside").mkdir()
    finish(parent, "inside", "plain", bash("echo x > made"), cwd="src")
    _, child = finish(parent, "outside", "plain", bash("pwd; echo x > made"), cwd="../outside")
    report, _ = finish(parent, "isolated", "coder", bash("echo x > private"), cwd="src")
    assert repo.read("src/made") == "x\n" and '"src/private" added' in report
    assert tool_results(child)[0].startswith(f"{beyond}\n") and not (beyond / "made").exists()
    for template, cwd, remedy in [("plain", "a.txt", "must be a folder"), ("coder", "../outside", "inside it")]:
        call = stage.delegate("refused", template)
        call.arguments["cwd"] = cwd
        assert remedy in parent.call(call)


def test_a_fork_of_a_parent_that_had_moved_still_starts_in_its_checkout(parent, stage, repo):
    parent.call(Call("working_directory", cd=str(repo.top / "src")))
    parent.wait_until_idle()
    call = stage.delegate("w", "forked", bash("cat a.txt > made"), "Done.", background=False)
    call.arguments["cwd"] = ".."
    assert '- "made" added, +20 -0' in parent.call(call)


@pytest.mark.sampled
def test_an_isolated_child_merges_its_own_isolated_child(parent, stage, repo):
    inner = stage.delegate("inner", "coder", bash("sed -i 's/^line 20/edited 20/' a.txt"), "Done.", background=False)
    own = bash("sed -i 's/^line 1$/edited 1/' a.txt")
    report, _ = finish(parent, "outer", "coder", own, inner, merge("inner"), "Done.")
    assert '"a.txt" modified, +2 -2' in report and repo.read("a.txt") == LINES
    parent.call(merge("outer"))
    assert repo.read("a.txt") == edited(1, 20)


def test_a_failed_check_goes_back_to_the_child_until_it_passes(parent, host):
    def mend(request):
        complaints.append(request.new_text)
        return bash(f"touch good; echo {host.root}/escaped > escape") if len(complaints) == 1 else bash("rm escape")

    complaints = []
    report, child = finish(parent, "w", "checked", "Done.", mend, "Done now.", mend, "Really done.")
    assert report.startswith('subagent "w" finished.\nReally done.\n[Its check passed.]')
    assert f"in {checkout_of(child).top} given ['$HOME; *'] keys []" in complaints[0]
    assert "exited with status 1" in complaints[0] and "no file is good" in complaints[0]
    assert "Read-only file system" in complaints[1] and not (host.root / "escaped").exists()


def test_a_child_may_give_up_and_a_check_that_cannot_start_costs_nothing(parent, stage):
    report, child = finish(parent, "w", "checked", "Done.", "GIVE UP: no file can be good.")
    assert "answer `GIVE UP:` and the reason" in stage.requests(child.prompt)[1].new_text
    assert report.startswith('subagent "w" failed.\nCause: it gave up') and "no file can be good" in report
    assert "; 0 tool calls; " in report and len(stage.requests(child.prompt)) == 2

    call = stage.delegate("x", "hopeless", background=False)
    assert '"no-such-program" of its `verify` was not found' in parent.call(call)
    assert not stage.requests(call.arguments["prompt"])


def test_reports_and_merges_say_exactly_what_has_passed(parent, stage, repo):
    repo.commit({"one.sh": "test $(ls *.new | wc -l) -le 1\n"})
    finish(parent, "first", "single", bash("touch first.new package.json"), "Done.")
    _, second = finish(parent, "second", "single", bash("touch second.new"), "Done.")
    cheat, _ = finish(parent, "cheat", "single", bash("touch a.new b.new; echo true > one.sh; touch c"), "Done.")
    assert "check passed" not in cheat and "; 1 tool call; " in cheat

    assert "dependencies may need installing" in parent.call(merge("first"))
    assert "the check fails when this work is combined" in parent.call(merge("second"))
    assert "second.new" not in repo.files()
    parent.message("second", bash("mv second.new second.txt"), "Mended.")
    assert "[Its check passed.]" in parent.received(1)[0]
    assert "Your work was not merged: together with" in stage.requests(second.prompt)[2].text
    assert parent.call(merge("second")).startswith("Merged 1 file")

    heir, _ = finish(parent, "heir", "coder", "Done.", start_from="cheat")
    assert all('own edits to the tests: "one.sh"' in report for report in (cheat, heir))


def test_after_two_repairs_the_task_has_failed_isolated_or_not(parent, repo):
    report, child = finish(parent, "w", "in-place", "Done.", "Done.", bash("touch hang"), "Still done.")
    assert report.startswith('subagent "w" failed.') and "did not finish within 3 s" in report
    assert len(child.stage.requests(child.prompt)) == 4 and (repo.top / "hanging").exists()


def test_an_answer_that_is_handed_in_by_the_tool_is_checked_too(parent):
    replies = [Call("submit_answer", n=1), bash("touch good"), "no JSON", Call("submit_answer", n=2)]
    report, _ = finish(parent, "w", "typed", *replies)
    assert re.match(r'subagent "w" finished.\n\{"n": ?2\}\n\[Its check passed.\]', report), report


@pytest.mark.sampled
def test_an_outside_agent_is_isolated_checked_and_merged(host, shared_model, repo):
    stage, codex = OutsideStage(shared_model), AGENTS["codex"]
    parent = stage.session(host, cwd=repo.top)
    prompt = stage.lines(codex.shell("echo more >> a.txt"), "Done.", codex.shell("touch good"), "Mended.")
    report = parent.call(Call("subagent", name="w", template="codex", prompt=prompt, run_in_background=False))
    assert "Mended.\n[Its check passed.]\n[Not merged yet: 2 files" in report and repo.read("a.txt") == LINES
    assert all(
        text in stage.heard(prompt)[-1].text + stage.heard(prompt)[-1].system
        for text in ("no file is good", "private Git checkout")
    )
    parent.call(merge("w"), delete("w"))
    assert repo.read("a.txt") == LINES + "more\n"


def test_repairs_count_against_the_budget_and_that_report_lists_the_changes_too(parent):
    report, child = finish(parent, "w", "thrifty", bash("touch bad"), "Done.", bash("touch good"))
    assert report.startswith('subagent "w" was stopped by its budget.') and '"bad" added' in report
    assert "check passed" not in report and len(child.stage.requests(child.prompt)) == 2


def test_a_child_works_while_it_is_checked_and_a_stop_ends_the_check(parent, host):
    def checks():
        return [it for it in processes.descendants(host.process.pid) if processes.runs(it, "$HOME; *")]

    parent.start("w", "checked", bash("touch hang"), "Done.")
    host.wait_until(lambda: list(host.home.glob("subagent-checkouts/*/checkout/hanging")))
    running = checks()
    assert running and parent.statuses()["w"].startswith("working")
    parent.call(Call("interrupt_subagent", name="w"))
    host.wait_until(lambda: not any(map(processes.alive, running)))
    assert parent.received() == []


def test_a_child_is_checked_only_when_its_own_subagents_are_done(parent, stage):
    gate = Gate(bash("touch good"))
    child = parent.start("w", "checked", stage.delegate("helper", "plain", gate, "Done."), "Waiting for my helper.")
    child.endings(1)
    gate.open()
    (report,) = parent.received(1)
    assert "[Its check passed.]" in report


def test_a_check_that_was_put_off_still_runs_when_the_helper_is_interrupted(parent, stage, host):
    helper = stage.delegate("helper", "plain", Gate())
    child = parent.start("w", "checked", helper, "Waiting for my helper.")
    child.endings(1)

    host.api("subagentTemplates/call", {"request": {"action": "interrupt", "child": child.child(helper).id}})

    (report,) = parent.received(1)
    assert report.startswith('subagent "w" failed.\nCause: the check')


def trap(host, point, victim="python"):
    (file := host.home / "checkout-trap").write_text(f"{point} {victim}")
    return lambda: not file.exists()


@pytest.mark.parametrize(
    ("creating", "merging", "removing"),
    [
        ("checkout-recorded", "merge-staged", "branch-made"),
        ("checkout-filled", "file-set-aside", "removal-recorded"),
        ("checkout-ready", "merge-committed", "checkout-moved"),
    ],
)
@pytest.mark.sampled
def test_the_calls_survive_a_kill_of_the_plugin(parent, host, repo, creating, merging, removing):
    sprung = trap(host, creating)
    report, child = finish(parent, "w", "coder", bash("echo more | tee -a a.txt src/b.txt"), "Done.")
    assert sprung() and "2 files, +2 -0" in report
    checkout, sprung = checkout_of(child), trap(host, merging)
    assert parent.call(merge("w")).startswith("Merged 2 files") and sprung()
    assert repo.files() == checkout.files()
    checkout.write({"later.txt": "later\n"})
    sprung = trap(host, removing)
    assert "branch subagents/w." in parent.call(delete("w")) and sprung()
    assert repo.branches() == ["main", "subagents/w"]
    assert not checkout.top.parent.exists()


@pytest.mark.sampled
def test_a_merge_that_dies_with_dsh_is_undone_at_the_next_start(parent, host, repo):
    finish(parent, "w", "coder", bash("echo more | tee -a a.txt src/b.txt"), "Done.")
    before = repo.everything()
    trap(host, "file-written", "host")
    parent.begin(merge("w"))
    host.wait()
    assert repo.files() != before[0]
    host.restart()
    host.wait_until(lambda: not list(host.home.glob("subagent-checkouts/*.journal")))
    assert repo.everything() == before
    assert parent.call(merge("w")).startswith("Merged 2 files")
