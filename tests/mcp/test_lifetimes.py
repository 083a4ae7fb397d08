"""Starting, bounds, and the ways in which a client or a server goes away."""

import json
import signal
import sys

import pytest
from mcp import Client as SdkClient
from mcp import StdioServerParameters

from dsh_subagent_templates.testing import Call, Reply
from tests.backends.agents import dsh_editor
from tests.checkouts.repos import Repo
from tests.mcp.client import configure, connected
from tests.stage import Gate, template
from tests.support import processes, wait_until

pytestmark = pytest.mark.slow
READING = {"list_subagent_templates", "list_subagents", "read_subagent", "wait_subagents"}
CHANGING = {"message_subagent", "interrupt_subagent", "delete_subagent"}


def test_the_tools_are_listed_with_no_dsh_and_follow_the_configuration(command):
    configure(command, toolName="delegate", templates=[template("worker"), template("twin", backend="fork")])
    with connected(command) as client:
        tools = client.tools()
        assert {name for name, tool in tools.items() if tool["annotations"]["readOnlyHint"]} == READING
        assert set(tools) == {"delegate", *READING, *CHANGING}
        assert tools["delegate"]["description"].endswith("- worker: The worker template.\n- twin: The twin template.")
        assert tools["delegate"]["inputSchema"]["required"] == ["template", "prompt", "name", "run_in_background"]
        assert "as a message" not in json.dumps(tools) and "delegate, then" in client.welcome["instructions"]

        (folder := command.workspace / ".dsh/agents").mkdir(parents=True)
        for number in range(30):
            keys = f"description: {'Writes. ' * 8}\ninheritRoute: true\nisolation: worktree"
            (folder / f"coder-{number}.md").write_text(f"---\n{keys}\n---\nWrite.")
        tools = client.tools()
        assert "merge_subagent" in tools and "There are 32 templates" in tools["delegate"]["description"]
        assert not processes.descendants(client.process.pid)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--sandbox", "all"], "one of read-only, workspace-write, danger-full-access"),
        (["--call-seconds", "nan"], "1 to 86400 seconds"),
        (["--max-cost", "$1"], "US dollars above 0"),
        (["--run-id", ""], "--run-id"),
    ],
)
@pytest.mark.sampled
def test_a_wrong_option_is_refused_with_the_remedy(command, options, said):
    done = command("mcp", *options, status=2)
    assert said in done.stderr and not done.stdout


@pytest.mark.sampled
def test_a_wrong_configuration_stops_the_command(command):
    configure(command, maxDepht=2)
    done = command("mcp", status=1)
    assert "maxDepth" in done.stderr and not done.stdout


async def test_the_sdks_own_client_is_told_of_a_missing_key_and_other_routes_work(command, model):
    del command.env["DEEPSEEK_API_KEY"]
    templates = [template("worker"), template("local", provider="near", model="small")]
    configure(command, *model.patch({"near": ["small"]}), templates=templates)
    arguments = ["-m", "dsh_subagent_templates", "mcp"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=command.env, cwd=command.workspace)
    order = {"name": "a", "prompt": "Task.", "run_in_background": False}

    async with SdkClient(server) as client:
        refused = await client.call_tool("subagent", {**order, "template": "worker"})
        answered = await client.call_tool("subagent", {**order, "template": "local"})

    assert refused.is_error and "`--env DEEPSEEK_API_KEY=...`" in refused.content[0].text
    assert answered.content[0].text.startswith('subagent "a" finished.\nDone.')
    assert [request.provider for request in model.requests] == ["near"]


@pytest.mark.sampled
def test_a_merge_whose_check_outlasts_the_call_goes_on(command, stage):
    repo, hold = Repo.init(command.workspace, {"a.txt": "a\n"}), "until [ ! -e users.txt -o -e $0 ]; do sleep 0.1; done"
    go = command.home / "go"
    configure(command, templates=[template("worker", isolation="worktree", verify=["sh", "-c", hold, str(go)])])
    with connected(command, "--call-seconds", 1, "--sandbox", "danger-full-access") as client:
        client.start("a", stage.cue(Call("bash", command="touch new.txt", description="Add."), "Done."))
        wait_until(lambda: "[Its check passed.]" in client.call("wait_subagents"))
        repo.write({"users.txt": "mine\n"})

        assert "This call goes on" in client.call("merge_subagent", name="a") and "new.txt" not in repo.files()
        go.touch()
        wait_until(lambda: "merge_subagent has ended: Merged 1 file" in client.call("wait_subagents"))
    assert set(repo.files()) == {"a.txt", "new.txt", "users.txt"}


def test_no_call_outlasts_its_time_and_children_stop_when_the_client_leaves(command, stage):
    gate = Gate()
    with connected(command, "--call-seconds", 1) as client:
        assert "DSH is still starting" in client.start("a", prompt := stage.cue(gate), background=False)
        wait_until(lambda: "Your earlier call of subagent has ended" in client.call("wait_subagents"))
        gate.wait()
        assert 'Subagent "a" still works' in client.start("a", prompt, background=False)
        assert 'Still working: "a"' in client.call("wait_subagents", timeout_seconds=600)
        client.begin("wait_subagents")
        assert client.leave() == 0

    [run] = json.loads(command("runs", "--json").stdout)
    assert run["outcome"] == "interrupted" and len(stage.model.requests) == 1


def test_the_sandbox_and_a_cap_bound_the_children(command, stage):
    command.env["DSH_PERMISSION_MODE"] = "danger-full-access"
    costly = Reply(dsh_editor(command.workspace / "late"), input_tokens=5000)
    with connected(command, "--sandbox", "read-only", "--max-tokens", 1000) as client:
        client.start("a", stage.cue(dsh_editor(command.workspace / "made"), "Tried."), background=False)
        said = client.start("b", stage.cue(costly, "never said"), background=False)
        assert 'subagent "b" was stopped by its budget' in said
        assert "of the whole run is used up" in client.start("c", "Task.", error=True)
        assert "Tried." in client.call("read_subagent", name="a")
        assert client.leave(signal.SIGTERM) == -signal.SIGTERM

    assert not list(command.workspace.iterdir()) and len(stage.model.requests) == 3


@pytest.mark.sampled
def test_under_a_run_id_restarts_lose_no_result_and_start_no_second_child(command, stage):
    unread, first, second, third = Gate("unread answer"), Gate(), Gate(), Gate()
    prompts = {
        "read": stage.cue("read answer"),
        "unread": stage.cue(unread),
        "cut": stage.cue(first, second, third, "at last"),
    }
    with connected(command, "--run-id", "job") as client:
        assert "read answer" in client.start("read", prompts["read"], background=False)
        client.start("unread", prompts["unread"])
        client.start("cut", prompts["cut"])
        first.wait(), unread.wait()
        waiting = client.begin("wait_subagents", names=["unread"])
        unread.open()
        client.text(waiting)
        client.cancel(waiting)
        with connected(command, "--run-id", "job") as rival:
            assert "another process" in rival.call("list_subagents", error=True).lower()

    with connected(command, "--run-id", "job", "--sandbox", "read-only") as client:
        assert "wider than --sandbox read-only" in client.call("list_subagents", error=True)
    assert not second.reached.is_set()

    with connected(command, "--run-id", "job") as client:
        second.wait()  # with no call
        client.leave(signal.SIGKILL)

    with connected(command, "--run-id", "job") as client:
        third.wait()
        client.progress(waiting := client.begin("wait_subagents", names=["cut"]))
        processes.kill_all(processes.descendants(client.process.pid))
        assert "DSH has stopped" in client.text(waiting, error=True)
        said = "\n".join([*(client.start(name, prompt) for name, prompt in prompts.items()), client.results()])
        assert said.count("no other was started") == 3
        assert [said.count(f"finished.\n{text}") for text in ("read answer", "unread answer", "at last")] == [0, 1, 1]

    assert len({request.session_id for request in stage.model.requests}) == 3
    assert [len(stage.requests(prompt)) for prompt in prompts.values()] == [1, 1, 4]


def test_the_model_and_the_caps_on_cost_and_time_bound_the_children(command, model):
    configure(command, *model.patch({"near": ["small"]}), prices={"near": {"input": 1000, "output": 1000}})
    model.script = lambda request: Reply(Call("glob", pattern="*"), input_tokens=600, output_tokens=0)
    with connected(command, "--model", "near/small", "--max-cost", 1) as client:
        assert "cost budget of $1.00 of the whole run" in client.start("a", "Task.", background=False)
    assert [(request.provider, request.model) for request in model.requests] == [("near", "small")] * 2

    model.script = lambda request: Call("bash", description="Wait", command="sleep 600")
    with connected(command, "--timeout", 15) as client:
        assert "time budget of 15 s of the whole run" in client.start("b", "Task.", background=False)
