"""Which check a child gets where a project's file meets another project's, or a sibling's check. On the real DSH."""

import pytest

from dsh_subagent_templates.core.config.models import PROJECT_FILE
from tests.checkouts.hosting import bash, finish
from tests.checkouts.repos import Repo
from tests.stage import template

pytestmark = pytest.mark.slow

STRICT = template("strict", isolation="worktree", verify=["sh", "-c", 'test -f "$PROOF"'], env={"PROOF": "proof"})
TRIES = ["Done."] * 3


def test_a_child_gets_the_check_of_the_repository_and_of_the_work_that_it_takes(dsh, stage, command):
    files = {PROJECT_FILE: "verify: [test, -f, outer]\nsetup: [test, -f, outer]", "outer": "", ".gitignore": "inner\n"}
    outer = Repo.init(command.workspace, {**files, "stray/.dsh/subagents.yml": "hide: [.env]"})
    inner = Repo.init(outer.top / "inner", {PROJECT_FILE: "verify: [test, -f, made]"})
    command("trust", "--yes")
    parent = stage.session(dsh("sdk", config={"templates": [STRICT], "starters": True, "noticeBatchMs": 0}))

    def refusal(cwd):
        call = stage.delegate(cwd, "coder", "Ran.", background=False)
        call.arguments["cwd"] = cwd
        return parent.call(call)

    assert "move its keys to" in refusal("stray")
    assert f"{inner.top / PROJECT_FILE}: is not trusted" in refusal("inner")
    command.workspace = inner.top
    command("trust", "--yes")
    report, _ = finish(parent, "nested", "coder", bash("touch made"), *TRIES, cwd="inner")
    assert "Its check passed" in report, "the outer commands would fail here"

    finish(parent, "first", "strict", bash("touch work"), *TRIES)
    report, _ = finish(parent, "idle", "coder", *TRIES, start_from="first")
    assert "failed" in report and "$PROOF" in report
    report, _ = finish(parent, "heir", "worker", bash("touch proof"), *TRIES, start_from="first")
    assert "Its check passed" in report
