"""A hidden file of the project, in Git's history and in checkouts, on the real DSH."""

import re

import pytest

from dsh_subagent_templates import BlockingSubagents, CallError, Subagents
from dsh_subagent_templates.testing import ScriptedModel
from tests.checkouts.hosting import bash
from tests.checkouts.repos import Repo
from tests.stage import template
from tests.support import machines

pytestmark = pytest.mark.slow


def shell(request):
    """Runs each task as a command, and answers with what that printed."""
    if request.results:
        return " ".join(request.results[-1].split())
    return bash(re.findall(r"\(.*2>/dev/null.*", request.new_text)[-1])


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_no_copy_of_a_hidden_file_is_read_and_none_is_merged_as_changed(scratch, monkeypatch, sandbox):
    if sandbox == "landlock":
        monkeypatch.setenv("PATH", machines.path_without(scratch, "bwrap"))
    files = {"conf/prod.key": "LEAK\n", "old": "LEAK\n", "code": "1\n", ".env.example": "sample\n"}
    project = Repo.init(scratch / "shop", files | {".gitignore": ".env*\n!*.example\n", ".worktreeinclude": ".env.dev"})
    project.git("rm", "-q", "old")
    project.git("commit", "-qm", "Remove it")
    project.write({".env": "LEAK\n", ".env.dev": "LEAK\n"})
    home, top = scratch / "home", project.top
    copies = f"cat {home}/subagent-checkouts/*/checkout/$f {top}/$f $f"
    history = f"for r in . {top} {home}/subagent-checkouts/*/*; do git -C $r cat-file --batch-all-objects --batch; done"
    templates = [
        template("sibling", isolation="worktree"),
        template("ignored", isolation="worktree", hide=["./.env"], verify=["test", "-s", "code"]),
        template("included", isolation="worktree", hide=[".env*"]),
        template("tracked", isolation="worktree", hide=["*.key"], verify=["sh", "-c", "! cat conf/prod.key"]),
        template("late", isolation="worktree", hide=["./late"]),
        template("direct", hide=["*.key"], verify=["test", "-s", "code"]),
        template("removed", sandbox="read-only", hide=["./old"]),
    ]
    with (
        ScriptedModel(shell) as model,
        BlockingSubagents(Subagents(templates, cwd=top, home=home, env=model.env)) as agents,
    ):

        def run(name, script):
            child = agents.spawn(name, f"({script}) 2>/dev/null; echo done")
            answer = child.result(120)
            assert answer.text.endswith("done"), answer
            return child, answer

        assert "LEAK" in run("sibling", f"({history}) | grep -a LEAK")[1].text
        assert run("removed", f"({history}) | grep -a LEAK; cat code")[1].text == "1 done"
        work = "echo 2 > code; git commit -qam Two && git status --short && git log --format=%s -1; cat .env.example"
        answer = run("ignored", f"f=.env; {copies}; {work}")[1]
        assert (answer.text, answer.verified) == ("Two sample done", True)
        if sandbox == "landlock":
            for name in ("included", "tracked"):
                with pytest.raises(CallError, match="Landlock cannot hide"):
                    agents.spawn(name, "true")
            return
        assert run("included", f"f=.env.dev; {copies}; {work}")[1].text == "Two sample done"

        baselines = f"for r in {home}/subagent-temp/*/*/shadow; do git -C $r cat-file --batch-all-objects --batch; done"
        assert run("direct", f"({baselines}) | grep -a LEAK")[1].text == "done"

        child = run("late", "true")[0]
        project.write({"late": "LEAK\n", "news": "new\n"})
        child.message(f"(f=late; {copies}; git show HEAD:late; cat news) 2>/dev/null")
        assert child.result(120).text == "new"
        (top / "late").unlink()

        tries = f"f=conf/prod.key; {copies}; ({history}) | grep -a LEAK; rm -rf conf; echo 3 > code"
        child, answer = run("tracked", tries)
        assert (answer.text, answer.verified, [it.path for it in answer.changes]) == ("done", True, ["code"])
        child.merge()
    assert (project.read("conf/prod.key"), project.read("code")) == ("LEAK\n", "3\n")
