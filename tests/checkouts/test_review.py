"""Reviewing, shipping and undoing children's work, through the API and the commands."""

import json
import pickle
import re
import subprocess
import sys
from dataclasses import asdict

import pytest

from dsh_subagent_templates import BlockingSubagents, CallError, Change, Subagents
from dsh_subagent_templates.api.answers import from_report
from dsh_subagent_templates.core.life.reports import Report
from dsh_subagent_templates.core.wording import work_wording
from dsh_subagent_templates.service.resources import checkouts as resources
from dsh_subagent_templates.testing import Call, Reply
from tests.checkouts.hosting import bash
from tests.checkouts.repos import Repo
from tests.stage import template

TEMPLATES = [
    template("checked", isolation="worktree", verify=["test", "!", "-e", "bad"]),
    template("thrifty", isolation="worktree", verify=["test", "!", "-e", "bad"], budget={"steps": 2}),
    template("brief", isolation="worktree", budget={"steps": 1}),
    template("free", isolation="worktree"),
]


@pytest.fixture
def repo(command, model):
    def script(request):
        if request.prompt == "Start five." and not request.step:
            names = [f"w{number}" for number in range(5)]
            fixed = {"template": "coder", "run_in_background": False}
            return Reply(*(Call("subagent", name=name, prompt=f"touch {name}", **fixed) for name in names))
        return "Done." if request.step else bash(request.prompt)

    model.script = script
    return Repo.init(command.workspace, {"mine": "one\n", ".gitignore": "out/\n"})


@pytest.fixture
def agents(command, repo):
    return BlockingSubagents(Subagents(TEMPLATES, cwd=repo.top, home=command.home, env=command.env))


def read(command, *words):
    return json.loads(command(*words, "--json").stdout)


def test_changes_that_are_not_known_never_look_empty():
    report = Report(outcome="completed", changes_problem="Git is slow.")
    assert (from_report(report).changes, from_report(report).changes_problem) == (None, "Git is slow.")
    assert work_wording.footer(report) == ["[Its changes are not known, and may be many. Git is slow.]"]


@pytest.mark.slow
@pytest.mark.sampled
def test_a_program_reviews_merges_and_undoes_the_items_of_a_map(agents, repo, monkeypatch):
    monkeypatch.setattr(resources, "_REPORT_SECONDS", 0)  # as with very large work, no report knows the changes
    with agents:
        answers = dict(agents.map("checked", ["echo a > a; mkdir out; touch out/report", "touch bad"], progress=False))
        good, bad = answers[0].subagent, answers[1].subagent
        assert (answers[0].changes, answers[0].ignored) == ((Change("a", 1, 0, "added"),), ("out/report",))
        assert pickle.loads(pickle.dumps(answers[0])) == answers[0] and "_subagent" not in asdict(answers[0])
        assert "+a" in good.diff()
        assert good.merge(commit=True).commit == repo.git("rev-parse", "HEAD")
        assert good.undo().files == ("a",) and "a" not in repo.files()

        for options in ({}, {"commit": True}, {"branch": "side"}):
            with pytest.raises(CallError, match="did not pass its check"):
                bad.merge(**options)
        assert "bad" not in repo.files() and repo.branches() == ["main"]
        assert bad.merge(force=True).files == ("bad",)

        assert good.delete() and good.undo().action.kind == "removal"
        assert good.merge().parent_fails and good.merge(force=True).files == ("a",)


@pytest.mark.slow
@pytest.mark.sampled
def test_failed_work_that_an_undo_brings_back_does_not_get_a_later_pass(agents, command, model, repo):
    with agents:
        child = agents.spawn("checked", "touch bad", name="w")
        assert child.result().verified is False
        command("discard", "w")
        model.script = lambda request: "Nothing to do."
        child.message("Start again.")
        assert child.result().verified
        assert child.undo().action.kind == "discard"
        with pytest.raises(CallError, match="did not pass its check"):
            child.merge()


@pytest.mark.slow
@pytest.mark.sampled
def test_merge_all_takes_only_sound_work_and_each_step_can_be_undone(agents, command, repo):
    work = {
        "good": ("checked", "echo good > good"),
        "free": ("free", "echo free > free"),
        "bad": ("checked", "touch bad"),
        "mending": ("thrifty", "touch bad"),  # its budget ends the repair, so its report has no verdict
        "cut": ("brief", "touch cut"),
        "report": ("free", "mkdir out; touch out/report"),
    }
    with agents:
        for child in [agents.spawn(*order, name=name) for name, order in work.items()]:
            child.result()
    listed = {it["name"]: it for it in read(command, "diff")}
    assert {name: (it["outcome"], it["check"]) for name, it in listed.items()} == {
        "good": ("completed", "passed"),
        "free": ("completed", "none"),
        "bad": ("failed", "failed"),
        "mending": ("budget", "failed"),
        "cut": ("budget", "none"),
        "report": ("completed", "none"),
    }
    [run], good = read(command, "runs"), listed["good"]
    assert (good["task"], good["run"], good["branch"]) == ("echo good > good", run["id"], "main") and "cost" in good
    assert (good["changes"][0]["path"], listed["report"]["ignored"]) == ("good", ["out/report"])
    assert run["unmerged"] == 6 and "Unmerged work of 6 subagents" in command("status").stdout

    repo.write({"mine": "uncommitted\n"})
    said = command("merge", "--all", "--commit").stdout
    assert re.findall(r"Left (\w+)", said) == ["bad", "mending", "cut", "report"]
    assert repo.git("log", "-2", "--format=%s").splitlines() == ["echo free > free", "echo good > good"]
    assert set(repo.files()) == {".gitignore", "mine", "good", "free"} and repo.git("diff", "--name-only") == "mine"
    assert read(command, "status")["totals"]["unmerged"] == 4
    assert command("merge", "bad", "mending", "cut", status=1).stderr.count("did not pass its check") == 2
    assert "cut" in repo.files() and "bad" not in repo.files()

    assert "Undid the merge of cut" in command("undo").stdout
    command("undo", "free")
    assert set(repo.files()) == {".gitignore", "mine", "good"} and read(command, "runs")[0]["unmerged"] == 5
    command("merge", "free", "--branch", "side")
    assert repo.git("diff", "--name-only", "main", "side") == "free" and "free" not in repo.files()
    repo.git("switch", "side")
    assert "--force" in command("merge", "cut", status=1).stderr
    command("merge", "cut", "bad", "--force")
    assert {"cut", "bad"} <= set(repo.files()) and repo.read("mine") == "uncommitted\n"

    command("discard", "report")
    command("discard", "mending")
    action = re.search(r"(\S+) +discard +report", command("undo", "--list").stdout)[1]
    command("undo", action)
    assert "out/report" in command("diff", "report").stderr


@pytest.mark.slow
@pytest.mark.sampled
def test_a_run_with_many_writers_ends_in_a_few_lines_and_its_work_stays_until_pruned(command, repo):
    ending = command("run", "Start five.").stderr.partition("5 subagents left unmerged work.\n")[2]
    assert ending.splitlines()[:-1] == ["Look:  dsh-subagents diff", "Merge: dsh-subagents merge --all"]
    [run] = read(command, "runs")
    command("merge", "--all")
    # The run is older than this age, and the removal of its checkouts is not.
    removed = sorted((command.home / "subagent-checkouts/removed").iterdir())
    removed[0].rename(removed[0].with_suffix(f".{int(run['activeAt'] + 3600) * 10**6}"))
    said = command("prune", "--older-than", "0s").stdout
    assert "Removed 4 old checkouts" in said and "`dsh-subagents undo` can bring it back" in said
    command("undo")
    assert len(repo.git("status", "--short").splitlines()) == 4
    command("discard", read(command, "diff")[0]["id"])
    assert command("prune").stdout == "Nothing to remove.\n"
    assert "Removed 1 run" in command("prune", "--older-than", "0s").stdout
    assert repo.git("for-each-ref", "refs/subagents") == "" and "nothing to undo" in command("undo", "--list").stdout


@pytest.mark.slow
@pytest.mark.sampled
def test_discard_and_prune_make_room_when_the_whole_home_is_full(command, repo):
    command("run", "--template", "coder", "head -c 4000000 /dev/urandom > big")
    ours = f"{sys.executable} -m dsh_subagent_templates"
    script = f"""cp -a /mnt/subagent-* .; cat /dev/zero > filler; set -e; cd {repo.top}
        {ours} discard coder; {ours} prune --older-than 0s; head -c 4000000 /dev/zero > {command.home}/room"""
    disk = ["--bind", command.home, "/mnt", "--size", "30000000", "--tmpfs", command.home, "--chdir", command.home]
    words = ["bwrap", "--dev-bind", "/", "/", *disk, "sh", "-c", script]
    done = subprocess.run(words, env=command.env, capture_output=True, text=True)
    assert done.returncode == 0 and "No space left" in done.stderr, done.stderr
    assert "until `dsh-subagents prune`" in done.stdout
