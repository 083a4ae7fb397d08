"""Children on the real DSH, in a project with installed dependencies."""

import os
import sys

import pytest

from dsh_subagent_templates import BlockingSubagents, CallError, Subagents
from dsh_subagent_templates.testing import Call, ScriptedModel
from tests.backends.agents import AGENTS
from tests.backends.hosting import outside
from tests.checkouts import layouts
from tests.checkouts.hosting import bash
from tests.checkouts.layouts import COMMANDS, SITE, change_to
from tests.checkouts.repos import Repo
from tests.stage import template
from tests.support import machines

pytestmark = pytest.mark.slow
IS_TWO = "import mapped; assert mapped.N == 2"


def shell(request):
    """Runs each line of its task as a command, and answers with all that they printed."""
    lines = request.prompt.splitlines()
    if request.step < len(lines):
        return bash(lines[request.step])
    return " ".join(word for it in request.messages if it.role == "tool" for word in it.text.split()) or "Done."


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock", "full access"])
def test_commands_and_checks_run_the_childs_code(scratch, monkeypatch, sandbox):
    project = layouts.project(scratch / "shop")
    layouts.venv(scratch / "conda", project.top)
    path = machines.path_without(scratch, "bwrap") if sandbox == "landlock" else os.environ["PATH"]
    monkeypatch.setenv("PATH", f"{project.top}/.venv/bin:{path}")
    every = f"shop; {COMMANDS['plugin']}; {scratch}/conda/bin/python -c 'import mapped; print(mapped.N)'"
    check = ["sh", "-c", f'cd {project.top}; test "$(echo $({every}))" = "$WANTED"']
    prepare = ["sh", "-c", 'echo "$WANTED" >> .venv/prepared']
    templates = [
        template("coder", isolation="worktree", verify=check, setup=prepare, env={"WANTED": "2 2 2"}),
        template("broken", isolation="worktree", setup=["sh", "-c", "echo no compiler; exit 3"]),
        template("stubborn", isolation="worktree", verify=[f"{scratch}/conda/bin/python", "-I", "-c", IS_TWO]),
        template("lenient", isolation="worktree", verify=["true"]),
        template("reviewer", sandbox="read-only"),
    ]
    before, home = project.files(), scratch / "home"
    rights = {"DSH_PERMISSION_MODE": "danger-full-access"} if sandbox == "full access" else {}
    with (
        ScriptedModel(shell) as model,
        BlockingSubagents(Subagents(templates, cwd=project.top, home=home, env=model.env | rights)) as agents,
    ):
        with pytest.raises(CallError, match=r"`setup` .* exited with status 3\.\nno compiler"):
            agents.spawn("broken", "true")
        assert not model.requests

        right = agents.spawn("coder", f"{change_to(2)}; {every}\ncat .venv/prepared").result(120)
        assert (right.text, right.verified) == ("2 2 2 2 2 2", True)
        assert sorted(change.path for change in right.changes) == sorted(layouts.SOURCES)
        assert 'installed packages in ".venv", "node_modules"' in model.requests[0].text
        assert project.files() == before

        # From here on the parent's code would pass.
        project.write({name: project.read(name).replace("1", "2") for name in layouts.SOURCES})
        wrong = agents.spawn("coder", change_to(3)).result(120)
        assert (wrong.outcome, wrong.verified) == ("failed", False)

        # `-I` ignores our variables, and the path is in no word of the command.
        stubborn = agents.spawn("stubborn", change_to(3)).result(120)
        assert (stubborn.outcome, stubborn.verified) == ("failed", False)

        write = f"{sys.executable} -c 'import tempfile; print(tempfile.mkstemp(\"-note\")[1][-4:])'"
        reviewer = agents.spawn("reviewer", f"{write}\nls $TMPDIR | wc -l")
        assert reviewer.result(120).text == "note 1"
        assert len(list(home.glob("subagent-temp/*/tmp/*-note"))) == 1
        reviewer.delete()
        assert not list(home.glob("subagent-temp/*/tmp/*-note"))

        if sandbox == "bubblewrap":
            record = f'{{"url": "{project.top.as_uri()}", "dir_info": {{}}}}'
            project.write({f".venv/{SITE}/shop-1.dist-info/direct_url.json": record})
            unsure = agents.spawn("lenient", "true").result(120)
            assert unsure.verified is False and "pip install -e ." in unsure.cause
    assert not list(home.glob("subagent-temp/*/tmp"))


@pytest.mark.parametrize("has_landlock", [True, False])
def test_in_a_sandbox_of_the_users_own_the_parents_code_is_shut_or_the_child_refused(dsh, stage, has_landlock):
    runner = ["sh", "-c", 'until [ "$1" = -- ]; do shift; done; shift; exec "$@"', "-"]
    rows = [{"id": "sandbox", "config": {"runnerCommand": runner, "runnerFailureSignatures": ["mine: "]}}]
    checks = {"coder": ["grep", "good", "n"], "stubborn": ["sh", "test.sh"]}
    config = {"templates": [template(name, isolation="worktree", verify=it) for name, it in checks.items()]}
    lacking = [] if has_landlock else [machines.NAMESPACES, machines.LANDLOCK]
    host = machines.without(*lacking, run=lambda: dsh("sdk", config=config, rows=rows))
    Repo.init(host.workspace, {"n": "good\n", "test.sh": f"grep good {host.workspace}/n\n"})
    parent = stage.session(host)

    def finish(name, command):
        replies = [bash(command), *[lambda request: request.results[0] if request.results else "GIVE UP: no"] * 2]
        return parent.call(stage.delegate(name, name, *replies, background=False))

    report = finish("coder", "echo better >> n; sh test.sh")
    if has_landlock:
        assert "Permission denied" in report and "passed" in report
        finish("stubborn", "echo bad > n")
        assert "Permission denied" in stage.model.requests[-2].new_text
    else:
        assert "reveal: [/]" in report and {it.session_id for it in stage.model.requests} == {parent.id}


def test_an_outside_agent_runs_its_own_code_and_not_an_activated_environment(scratch, monkeypatch):
    project, agent = layouts.project(scratch / "shop"), AGENTS["acp"]
    monkeypatch.setenv("PATH", f"{project.top}/.venv/bin:{os.environ['PATH']}")
    layouts.venv(scratch / "conda", project.top)
    runs = [".venv/bin/shop", COMMANDS["plugin"], "shop"]
    runs += [f"{scratch}/conda/bin/python {flag} -c 'import mapped; print(mapped.N)'" for flag in ("", "-I")]
    work = agent.shell(f"{change_to(2)}; echo got " + " ".join(f"$({it} || echo nothing)" for it in runs))
    coder = outside("acp", isolation="worktree", verify=["sh", "-c", "test $(shop) = 2"])
    with ScriptedModel(lambda request: request.results[0] if request.results else work) as model:
        config = {"backends": {"acp": agent.entry(model, scratch / "agent")}}
        subagents = Subagents([coder], config=config, cwd=project.top, home=scratch / "home", env=model.env)
        with BlockingSubagents(subagents) as agents:
            answer = agents.spawn("acp", "Change it.").result(120)
    assert "got 2 2 nothing 2 nothing" in answer.text and answer.verified


@pytest.mark.parametrize(
    "kind", ["codex", *(pytest.param(it, marks=pytest.mark.sampled) for it in ("acp", "claude-code"))]
)
def test_an_outside_helper_sees_the_layers_of_the_checkout_that_it_works_in(scratch, kind):
    project = layouts.project(scratch / "shop")
    helper = Call("subagent", name="helper", template=kind, prompt="Run it.", run_in_background=False)

    def script(request):
        if request.provider == kind:
            return request.results[0] if request.results else AGENTS[kind].shell("echo got $(.venv/bin/shop)")
        return [bash(change_to(2)), helper][request.step] if request.step < 2 else request.results[0]

    with ScriptedModel(script) as model:
        config = {"backends": {kind: AGENTS[kind].entry(model, scratch / "agent")}, "maxDepth": 2}
        templates = [template("coder", isolation="worktree"), outside(kind)]
        subagents = Subagents(templates, config=config, cwd=project.top, home=scratch / "home", env=model.env)
        with BlockingSubagents(subagents) as agents:
            assert "got 2" in agents.spawn("coder", "Change it.").result(120).text
