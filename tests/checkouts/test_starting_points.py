"""`start_from`, and a follow-up on the parent's present files, on the real DSH."""

import json

import pytest

from dsh_subagent_templates.testing import Call
from tests.checkouts.hosting import bash, finish, merge, tool_results
from tests.checkouts.repos import LINES, Repo, edited
from tests.stage import template

pytestmark = pytest.mark.slow

TEMPLATES = [template("plain"), template("coder", isolation="worktree"), template("reader", sandbox="read-only")]


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(config={"templates": TEMPLATES, "noticeBatchMs": 0})


@pytest.fixture
def repo(tmp_path):
    return Repo.init(tmp_path / "repo", {"a.txt": LINES})


@pytest.fixture
def parent(shared_stage, host, repo):
    return shared_stage.session(host, cwd=repo.top)


def offers_start_from(parent):
    return "start_from" in json.dumps(parent.next_request().body["tools"])


@pytest.mark.sampled
def test_a_reviewer_reads_a_coders_work_and_a_successor_goes_on_with_it(parent, repo):
    finish(parent, "helper", "plain", "Done.")
    assert not offers_start_from(parent)
    finish(parent, "first", "coder", bash("sed -i 's/^line 1$/edited 1/' a.txt; echo new > new.txt"), "Done.")
    assert offers_start_from(parent)

    report, reviewer = finish(parent, "critic", "reader", bash("git diff"), "Fine.", start_from="first")
    assert "+edited 1" in tool_results(reviewer)[0] and "+new" in tool_results(reviewer)[0]
    assert "Not merged yet" not in report and repo.read("a.txt") == LINES

    parent.message("first", bash("echo newer > new.txt"), "Done.")
    parent.received(1)
    parent.message("critic", bash("git diff"), "Still fine.")
    parent.received(2)
    assert "+newer" in tool_results(reviewer)[1]

    finish(parent, "second", "coder", bash("sed -i 's/^line 9$/edited 9/' a.txt"), "Done.", start_from="first")
    assert parent.call(merge("second")).startswith("Merged 2 files") and repo.read("a.txt") == edited(1, 9)

    for name, cause in {"helper": "is not isolated", "nobody": "must name one of your subagents"}.items():
        call = Call("subagent", template="reader", prompt="x", name="n", run_in_background=True, start_from=name)
        assert cause in parent.call(call)


def test_a_follow_up_starts_on_the_parents_present_files(parent, repo):
    _, child = finish(parent, "w", "coder", bash("echo one > merged.txt"), "Done.")
    parent.call(merge("w"))
    repo.write({"failing_test.txt": "it fails\n"})

    parent.message("w", bash("cat failing_test.txt merged.txt"), "Seen.")
    assert "no changes to merge" in parent.received(1)[0]
    assert tool_results(child)[1].startswith("it fails\none")
    assert 'read them again: "failing_test.txt"' in parent.stage.requests(child.prompt)[-1].text
