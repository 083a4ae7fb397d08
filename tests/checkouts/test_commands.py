"""`run --template coder`, `diff`, `merge`, `discard` and `doctor`, and the examples of docs/isolation.md."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from dsh_subagent_templates import BlockingSubagents, Change, Subagents
from dsh_subagent_templates.checkouts import Checkouts
from dsh_subagent_templates.testing import Call
from tests.checkouts.repos import Repo, leftovers

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs/isolation.md").read_text()
EDITS = {
    "Add a greeting to hello.txt": "echo Hello >> hello.txt",
    "Make shipping free.": "sed -i 's/SHIPPING = 5/SHIPPING = 0/' fees.py",
    "Raise the tax to 20%.": "sed -i 's/TAX = 19/TAX = 20/' fees.py",
}


@pytest.fixture
def repo(command, model):
    def script(request):
        return (
            "Done."
            if request.step
            else Call("bash", command=EDITS.get(request.prompt, request.prompt), description="Edit")
        )

    model.script = script
    return Repo.init(command.workspace, {"hello.txt": "", "fees.py": "SHIPPING = 5\n\n\nTAX = 19\n"})


def example(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def is_tidy(command, repo):
    branches = repo.git("branch", "--format=%(refname:short)")
    return not leftovers(Checkouts.in_home(command.home)) and branches == "main"


@pytest.mark.sampled
def test_the_manuals_commands(command, repo):
    run, diff, merge, undo, ship = (shlex.split(line, comments=True)[1:] for line in example("sh").splitlines())
    said = command(*run).stderr
    assert 'coder: changed 1 file, +1 -0, not merged yet\n  "hello.txt" modified, +1 -0' in said
    assert re.findall(r": +dsh-subagents (.*)", said)[:3] == ["diff coder", "merge coder", "discard coder"]
    assert repo.read("hello.txt") == ""
    pruned = command("prune", "--older-than", "0s")
    assert "still has a checkout" in pruned.stdout + pruned.stderr
    assert "+Hello" in command(*diff).stdout
    assert "hello.txt" in command(*merge).stdout
    assert repo.read("hello.txt") == "Hello\n" and is_tidy(command, repo)
    assert "No subagent has unmerged work" in command("diff").stdout
    assert "no subagent named 'coder'" in command(*merge, status=1).stderr
    command(*undo)
    command(*ship)
    assert (repo.read("hello.txt"), repo.git("show", "greeting:hello.txt")) == ("", "Hello")
    assert repo.git("log", "-1", "--format=%B", "greeting") == "Add a greeting to hello.txt\n\nDone."


@pytest.mark.sampled
def test_the_manuals_program(command, repo):
    code = example("python")
    done = subprocess.run([sys.executable, "-c", code], cwd=repo.top, env=command.env, capture_output=True, text=True)
    assert done.stdout.splitlines() == re.findall(r"# prints: (.*)", code), done.stderr
    assert repo.read("fees.py") == "SHIPPING = 0\n\n\nTAX = 20\n" and is_tidy(command, repo)


@pytest.mark.sampled
def test_two_runs_are_told_apart_and_a_conflict_is_resolved_by_hand(command, repo):
    command("run", "--template", "coder", "echo first > hello.txt")
    said = command("run", "--template", "coder", r"echo second > hello.txt; printf '\0\377' > data").stderr
    first, second = (line.split()[0] for line in command("diff").stdout.splitlines()[1:])
    assert f"dsh-subagents merge {second}" in said
    assert f"{first} (" in command("discard", "coder", status=1).stderr
    assert "GIT binary patch" in command("diff", second).stdout

    repo.write({"hello.txt": "mine\n"})
    refusal = command("merge", second, status=1).stderr
    assert "these files conflict:\n  hello.txt" in refusal and repo.read("hello.txt") == "mine\n"
    Repo(re.search(r"marked in (\S+),", refusal)[1]).write({"hello.txt": "both\n"})
    command("merge", second)
    command("discard", "coder")
    assert (repo.read("hello.txt"), repo.files()["data"][0]) == ("both\n", b"\0\377") and is_tidy(command, repo)


@pytest.mark.sampled
def test_a_program_deletes_a_child_and_the_commands_point_to_its_branch(command, repo):
    (repo.top / "sub").mkdir()
    with BlockingSubagents(Subagents(cwd=repo.top, home=command.home, env=command.env)) as agents:
        child = agents.spawn("coder", "echo x > made", name="w", cwd="sub")
        assert (child.result().changes, child.result().verified) == ((Change("sub/made", 1, 0, "added"),), None)
        assert child.delete() == ("subagents/w",)
    assert "kept on subagents/w" in command("diff").stdout
    assert "Its work is on subagents/w: use `git show`" in command("diff", "w", status=1).stderr
    repo.git("branch", "-D", "subagents/w")
    assert "No subagent has unmerged work" in command("diff").stdout and is_tidy(command, repo)


@pytest.mark.sampled
def test_the_coder_starter_is_there_only_in_a_repository(command):
    assert "coder" not in command("list").stdout
    Repo.init(command.workspace)
    assert "coder" in command("list").stdout


@pytest.mark.sampled
def test_doctor_names_a_missing_git(command, repo):
    command.env["PATH"] = ""
    assert re.search(r"warning +Git.*`git` is not on PATH", command("doctor").stdout)


def test_a_projects_file_can_isolate_but_names_a_command_only_with_trust(command, repo):
    agent = "---\ndescription: Codes.\ninheritRoute: true\nisolation: worktree\n{}---\n"
    repo.write({".dsh/agents/mine.md": agent.format(""), ".dsh/agents/theirs.md": agent.format("verify: [make]\n")})
    done = command("check", status=1)
    assert re.search(r"theirs.md:5.*verify: .*`dsh-subagents trust`", done.stdout)
    assert "loaded `mine` (parent's route; isolated)" in done.stdout
