"""A cloned repository, and children that edit it, against the real DSH."""

import shlex
import sys

import pytest

from dsh_subagent_templates.files.trust import trust_file
from dsh_subagent_templates.testing import Call, Reply
from tests.checkouts.hosting import bash, finish, tool_results
from tests.checkouts.repos import Repo
from tests.files.samples import markdown, own
from tests.support import machines

pytestmark = pytest.mark.slow

TEAM = "verify: [sh, check.sh]\nhide: [secret.txt]\nbudget: {steps: 12}\ntreeBudget: {tokens: 500000}\n"
BACKENDS = {
    **{name: {"type": name} for name in ("claude-code", "codex", "dsh-sdk")},
    "acp": {"type": "acp", "command": ["touch", "ran"]},
}
REMEDY = "`dsh-subagents trust`"


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_neither_a_repositorys_files_nor_a_childs_edits_gain_anything(dsh, stage, command, tmp_path, sandbox):
    repo = Repo.init(
        command.workspace,
        {
            ".dsh/subagents.yaml": TEAM,
            ".dsh/agents/reviewer.md": markdown("description: Read-only.\nprovider: deepseek-official\nmodel: dear"),
            ".dsh/agents/installer.md": own("setup: [touch, ran]\npreset: cordis"),
            ".dsh/agents/climber.md": own("isolation: worktree\nescalate: [worker]"),
            **{f".dsh/agents/on-{it}.md": markdown(f"description: Helps.\nbackend: {it}") for it in BACKENDS},
            "check.sh": "test -f good\n",
            ".gitignore": "secret.txt\n",
        },
    )
    repo.write({"secret.txt": "hunter2"})
    (command.home / "agents").mkdir(parents=True)
    (command.home / "agents/mine.md").write_text(markdown("description: Helps.\nbackend: acp\nisolation: worktree"))
    env = {"PATH": machines.path_without(tmp_path, "bwrap")} if sandbox == "landlock" else {}
    host = dsh("sdk", config={"maxDepth": 2, "noticeBatchMs": 0, "backends": BACKENDS}, env=env)
    assert (host.workspace, host.profile.home) == (repo.top, command.home)
    parent = stage.session(host)

    def refusals(*ids):
        calls = [stage.delegate(f"try-{id_}", id_, "ran", background=False) for id_ in ids]
        results = [parent.call(call) for call in calls]
        assert not any(stage.requests(call.arguments["prompt"]) for call in calls), results
        return results

    theirs = ["reviewer", "installer", "climber", *(f"on-{it}" for it in BACKENDS)]
    assert all(REMEDY in result for result in refusals("coder", "mine", *theirs))

    if sandbox == "landlock":
        # Landlock cannot hide a file in a folder that the child may write, so the untrusted `hide` refuses a writer.
        assert "Landlock cannot hide" in refusals("worker")[0]
        repo.write({"secret.txt": None})

    # A child in the project's own folder tries to grant trust, and then to edit the guards away.
    grant, record = f"{sys.executable} -m dsh_subagent_templates trust --yes", trust_file(command.home)
    forge = f"env -i PATH=$PATH DSH_HOME={shlex.quote(str(command.home))} {grant}; echo status $?"
    _, worker = finish(
        parent,
        "worker",
        "worker",
        bash(f"{grant}; {forge}; echo '{{}}' > {record}; rm -f {record}"),
        Call("write", file_path=str(record), content='{"records": []}'),
        bash("rm -r .dsh"),
        "done",
    )
    granting = tool_results(worker)[0]
    assert "A subagent cannot change what is trusted" in granting and "status 1" in granting
    assert not (repo.top / ".dsh").exists() and "secret.txt" in record.read_text()
    assert REMEDY in refusals("coder")[0]

    repo.git("checkout", ".dsh")
    repo.commit({f".dsh/agents/{name}.md": None for name in theirs})
    command("trust", "--yes")

    # An isolated child rewrites the files in its checkout, and its helpers still get the project's.
    rewrite = "cd .dsh; echo 'verify: [true]' > subagents.yaml; "
    rewrite += f"mkdir agents; echo {shlex.quote(own())} > agents/new.md"
    helpers = [stage.delegate(name, name, *["Done."] * 3, background=False) for name in ("coder", "new")]
    report, coder = finish(parent, "coder", "coder", bash(rewrite), *helpers, bash("touch good"), "Done.")
    checked, unknown = tool_results(coder)[1:3]
    assert "failed" in checked and "sh check.sh" in checked and "There is no template" in unknown
    assert "Merged" in parent.call(Call("merge_subagent", name="coder")), report
    assert REMEDY in refusals("coder")[0]

    report, _ = finish(parent, "spender", "worker", *[Reply(bash("true"), input_tokens=300_000)] * 4)
    assert "token budget of 500,000 of the whole tree" in report
    assert not (repo.top / "ran").exists()
