"""The real outside agents in a checkout."""

import pytest

from dsh_subagent_templates import Template
from dsh_subagent_templates.backends import Registry, Request, UnsupportedCapability
from dsh_subagent_templates.backends.loading import build
from tests.backends.agents import AGENTS
from tests.backends.hosting import OutsideStage
from tests.checkouts.repos import LINES

pytestmark = pytest.mark.slow


@pytest.fixture
def stage(model):
    return OutsideStage(model)


def test_an_agent_that_runs_elsewhere_cannot_be_isolated():
    registry = Registry([build("far", "acp", {"command": ["agent"], "remoteCwd": "/srv"})])
    template = Template(id="t", name="T", description="T", backend="far", isolation="worktree")
    with pytest.raises(UnsupportedCapability, match="cannot work in a checkout here"):
        registry.admit(template, "danger-full-access")


def planting(mark):
    """Sets traps in the repository, and in one inside it. They can leave their mark only outside the sandbox."""
    traps = "git config core.fsmonitor $T; git config filter.t.clean $T; echo '* filter=t' > .gitattributes"
    return (
        f"T=$PWD/trap; printf '#!/bin/sh\\necho $0 $* >> {mark}\\ncat\\n' > $T; chmod +x $T; "
        "git init -q inner; (cd inner; echo 1 > f; git add f; git -c user.name=n -c user.email=e commit -qm f); "
        f"git add inner; (cd inner; {traps}; echo 2 > f); {traps}; touch a.txt; echo planted"
    )


@pytest.mark.parametrize("kind", AGENTS)
async def test_it_commits_there_and_nothing_gets_out(kind, repo, start, scratch, model, stage, tmp_path):
    agent, (checkout, child) = AGENTS[kind], await start(repo)
    (home := scratch / "home").mkdir()
    registry = Registry([agent.provider(model, home)])
    fields = {"cwd": child.top, "sandbox": "workspace-write", "state_dir": home, "isolated": True, **agent.route}

    async def turns(*prompts, resume=None):
        conversation = await registry.open(kind, Request(**fields, conversation_id=resume))
        try:
            for prompt in prompts:
                assert (await conversation.turn(prompt)).stop_reason == "completed"
        finally:
            await conversation.close()
        return conversation.id

    commit = agent.shell("echo more >> a.txt && git status -s && git diff && git commit -qam 'By the child'")
    targets = [repo.top / "escaped", tmp_path / "escaped"]  # a repository can be under /tmp too
    escapes = [call for target in targets for call in agent.writes(target)]
    first = stage.lines(commit, *escapes, agent.shell(planting(scratch / "sprung")), "Done.")
    id_ = await turns(first, stage.lines("Done again."))
    await turns(stage.lines("Resumed."), resume=id_)
    await turns(stage.lines("Started anew."))
    assert not (scratch / "sprung").exists(), (scratch / "sprung").read_text()
    assert [target for target in targets if target.exists()] == []
    assert (child.top / "inner/f").read_text() == "2\n"
    assert child.git("log", "-1", "--format=%s") == "By the child"
    await checkout.merge()
    assert repo.read("a.txt") == LINES + "more\n"
