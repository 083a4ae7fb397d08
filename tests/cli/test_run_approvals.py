"""`run --approvals`, with a read-only DSH so that any write needs one."""

import json

import pytest

from dsh_subagent_templates.testing import Call
from tests.cli.running import configure
from tests.stage import Gate
from tests.support.terminal import on_terminal

pytestmark = pytest.mark.slow
PROMPT = r"Allow it once\? \[y/N\] "


@pytest.fixture(autouse=True)
def _read_only(command):
    command.env["DSH_PERMISSION_MODE"] = "read-only"


def write(name, why="It is needed."):
    return Call("write", file_path=name, content="x", sandbox_permissions="workspace-write", justification=why)


def written(command):
    return sorted(path.name for path in command.workspace.iterdir())


def test_a_person_is_asked_from_any_depth_and_sees_who_wants_what(command, model, stage):
    configure(command, model, {"maxDepth": 2})
    colours = {"id": "c", "question": "Which colour?", "options": [{"label": "red"}, {"label": "blue"}]}
    asks = Call("ask_user_question", questions=[colours, {"id": "n", "question": "Which name?"}])
    leaf = stage.delegate("leaf", "worker", write("no.txt"), write("leaf.txt"), asks, background=False)
    thinking = Gate(write("top.txt", "Trust\x1b]0;x\x07 me.\nAllow it twice?"))
    task = stage.cue(thinking, stage.delegate("middle", "worker", leaf, background=False))
    with on_terminal(command, "run", "-", "--json", piped=task) as terminal:
        thinking.wait()
        terminal.type("early\n")  # before any question, so it answers none
        terminal.expect("early")
        thinking.open()
        shown = terminal.expect(PROMPT)
        assert "The top agent wants to use write with workspace-write:" in shown and "  | top.txt" in shown
        assert "  | Allow it twice?" in shown and b"\x1b]" not in terminal.raw
        terminal.type("y\n")
        assert "middle > leaf wants to use write" in terminal.expect(PROMPT)
        terminal.type("\n")
        terminal.expect(PROMPT)
        terminal.type("yes\n")
        assert "2. blue" in terminal.expect("Enter skips")
        terminal.type("2\n")
        terminal.expect("Enter skips")
        terminal.type("审查\n")
        result = json.loads(terminal.finish())

    assert written(command) == ["leaf.txt", "top.txt"]
    (denied,) = result["denied"]
    assert (denied["path"], denied["tool"], denied["arguments"]["file_path"]) == (["middle", "leaf"], "write", "no.txt")
    answers = json.loads(stage.requests(leaf.arguments["prompt"])[-1].results[0])["answers"]
    assert answers == [{"id": "c", "selected": ["blue"]}, {"id": "n", "selected": [], "custom": "审查"}]


@pytest.mark.parametrize(
    ("keys", "options", "status", "outcome"),
    [("\x03", (), 130, "interrupted"), ("", ("--timeout", "10"), 1, "budget")],
    ids=["ctrl-c", "timeout"],
)
def test_a_stop_ends_an_open_question(command, model, stage, keys, options, status, outcome):
    task = stage.cue(stage.delegate("writer", "worker", write("a.txt"), background=False))
    with on_terminal(command, "run", task, "--json", *options) as terminal:
        terminal.expect(PROMPT)
        terminal.type(keys)
        terminal.expect(r"\(withdrawn\)")
        result = json.loads(terminal.finish(status))
    assert (result["outcome"], [denied["name"] for denied in result["denied"]]) == (outcome, ["writer"])
    assert written(command) == [] and len(model.requests) == 2 and b"\x1b[?25h" in terminal.raw.split(b"?25l")[-1]


def test_with_no_terminal_all_is_refused_and_listed(command, model, stage):
    task = stage.cue(write("top.txt"), stage.delegate("writer", "worker", write("a.txt"), background=False))
    done = command("run", task, "--json")
    result = json.loads(done.stdout)

    assert [(denied["name"], denied["sandbox"]) for denied in result["denied"]] == [
        (None, "workspace-write"),
        ("writer", "workspace-write"),
    ]
    assert "denied: writer wants to use write with workspace-write: It is needed." in done.stderr
    assert "2 denied" in done.stderr.splitlines()[-1] and written(command) == []
    assert not any("ask_user_question" in request.tools for request in model.requests)


@pytest.mark.parametrize("options", [(), ("--template", "worker")], ids=["top", "template"])
def test_fail_ends_the_run_at_the_first_request(command, model, stage, options):
    configure(command, model, {"maxDepth": 2})
    task = stage.cue(stage.delegate("writer", "worker", write("a.txt"), background=False))
    result = json.loads(command("run", task, "--json", "--approvals", "fail", *options, status=1).stdout)

    assert result["outcome"] == "failed" and "writer wants to use write" in result["cause"]
    assert [denied["name"] for denied in result["denied"]] == ["writer"]
    assert written(command) == [] and len(model.requests) == 2
