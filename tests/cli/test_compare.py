"""`compare`, on the real DSH and real Git."""

import json
import threading

import pytest

from dsh_subagent_templates.testing import Reply
from tests.checkouts.hosting import bash
from tests.checkouts.repos import Repo
from tests.mcp.client import configure
from tests.stage import template
from tests.support import processes

pytestmark = pytest.mark.slow
CHECK = ["sh", "-c", "test ! -e broken"]
CONFIG = {
    "templates": [
        template("cheap", persona="You are cheap.", verify=CHECK, isolation="worktree", escalate=["dear"]),
        template("dear", persona="You are dear.", isolation="worktree"),
        template("bare"),
    ],
    "prices": {"deepseek-official": {"input": 1, "output": 2}},
    "maxActiveSubagents": 2,
}
COMPARE = ("compare", "cheap", "dear", "--tasks", "tasks.md")


def solve(request):
    """The dear model does every task. The cheap one does nothing for `idle`, and breaks the check for `hard`."""
    is_cheap = "You are cheap." in request.system
    if is_cheap and request.prompt == "idle":
        return "Done."
    if request.step == 0:
        return bash("touch broken" if is_cheap and request.prompt == "hard" else "test ! -e later && touch made")
    return "GIVE UP: no idea." if "is not done" in request.new_text else "Done."


@pytest.fixture
def repo(command, model):
    configure(command, **CONFIG)
    model.script = solve
    return Repo.init(command.workspace, {"tasks.md": "- easy\n- hard\n- idle\n"})


def test_it_goes_on_after_a_cap_and_a_kill_and_leaves_nothing(command, model, repo):
    capped = json.loads(command(*COMPARE, "--max-tokens", "50", "--json", status=1).stdout)
    assert capped["pending"] >= 4 and all(it["passed"] == it["attempts"] for it in capped["templates"])
    repo.commit({"later": ""})
    before, held = repo.files(), threading.Event()

    def hang_once(request):
        if request.prompt == "idle" and not held.is_set():
            held.set()
            processes.kill_all([*processes.descendants(process.pid), process])
        # A turn that the kill cuts costs further requests, which must not decide which template is the cheaper.
        return Reply(solve(request), output_tokens=100) if "You are dear." in request.system else solve(request)

    model.script = hang_once
    with command.started(*COMPARE) as process:
        process.communicate(timeout=180)
    assert held.is_set() and command("diff", "--json").stdout.strip() == "[]"

    ended = command(*COMPARE, "--json")

    result = json.loads(ended.stdout)
    assert result["commit"] == capped["commit"] and "Going on from" in ended.stderr
    assert [(it["id"], it["passed"], it["attempts"]) for it in result["templates"]] == [("cheap", 1, 3), ("dear", 3, 3)]
    assert [it["cause"] for it in result["trials"] if it["template"] == "cheap"] == [None, "gave-up", "unchanged"]
    assert [(it["first"], it["passed"]) for it in result["cheaperFirst"]] == [("cheap", 2)]
    assert len({request.session_id for request in model.requests}) == 6
    assert repo.files() == before and repo.branches() == ["main"]
    assert not list(command.home.glob("subagent-checkouts/*/record.json"))


@pytest.mark.sampled
def test_more_repeats_and_an_edited_template_pay_only_for_what_is_new(command, model, repo):
    repo.commit({"tasks.md": "- easy\n"})
    assert "cheap and dear passed equally often." in command(*COMPARE).stdout
    edited = template("dear", persona="You are dearer.", isolation="worktree")
    configure(command, **{**CONFIG, "templates": [CONFIG["templates"][0], edited]})

    result = json.loads(command(*COMPARE, "--repeat", "2", "--json").stdout)

    assert [(it["attempts"], it["cost"]) for it in result["templates"]] == [(2, 0.00008), (2, 0.00008)]
    assert len({request.session_id for request in model.requests}) == 2 + 3


@pytest.mark.sampled
def test_a_403_counts_against_no_template_and_prune_clears_an_unfinished_comparison(command, model, repo):
    repo.commit({"tasks.md": "- refused\n- easy\n"})
    model.script = lambda it: Reply("Forbidden", status=403) if it.prompt == "refused" and it.step else solve(it)

    ended = command(*COMPARE, "--json", status=1)

    result = json.loads(ended.stdout)
    assert [(it["passed"], it["attempts"]) for it in result["templates"]] == [(1, 1), (1, 1)]
    assert result["pending"] == 2 and 'the task "refused" was refused' in ended.stderr
    assert len(list(command.home.glob("subagent-checkouts/*/record.json"))) == 2
    assert "Removed 1 run" in command("prune", "--older-than", "0s").stdout
    assert not list(command.home.glob("subagent-checkouts/*/record.json"))
    assert repo.git("for-each-ref", "refs/subagents") == ""


@pytest.mark.parametrize(
    ("words", "status", "error"),
    [
        (["cheap"], 2, "Name two or more templates"),
        (["cheap", "cheap"], 2, "named twice"),
        (["bare", "dear"], 1, "nothing could tell whether"),
        pytest.param(["cheap", "daer"], 1, "The nearest ids are: dear", marks=pytest.mark.sampled),
        pytest.param(["cheap", "dear", "--commit", "nope"], 1, "is no commit", marks=pytest.mark.sampled),
    ],
)
def test_what_cannot_be_compared_is_refused_before_anything_is_spent(command, model, repo, words, status, error):
    assert error in command("compare", *words, "--tasks", "tasks.md", status=status).stderr
    assert not model.requests
