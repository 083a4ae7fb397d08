"""`runs`, `log` and `prune`, on homes that the real DSH wrote."""

import json
import sqlite3
from contextlib import closing

import pytest

from dsh_subagent_templates.store import Store
from dsh_subagent_templates.testing import Call, Reply
from tests.backends.agents import AGENTS, calling
from tests.released import home as recorded_home
from tests.released.facts import RELEASES
from tests.stage import Gate, template
from tests.support import PROVIDERS, logs, processes, wait_until

slow = pytest.mark.slow
ODD = "审 [bold]\x1b[31m"
PRICES = {"a/x": {"input": 1000, "output": 2000}}
REQUEST_COST = 0.02  # of the scripted model's 10 tokens in and 5 out
TABLES = ("runs", "children", "outbox", "cursors", "accounts", "usage", "tasks")


def configure(command, model, *templates, **keys):
    config = {"templates": [template("plain"), *templates], "prices": PRICES, "maxDepth": 3, "noticeBatchMs": 0, **keys}
    route = {"id": "agent-default-model", "config": {"provider": "a", "model": "x"}}
    command.write_patch(json.dumps([*model.patch(PROVIDERS), {"id": "subagent-templates", "config": config}, route]))


def read(command, *args):
    return json.loads(command(*args, "--json").stdout)


def refusal(command, *args):
    done = command(*args, status=1)
    (line,) = done.stderr.splitlines()
    assert not done.stdout
    return line


def said(transcript):
    return [(entry["kind"], entry.get("text", entry.get("arguments"))) for entry in transcript["entries"]]


def sql(command, statement, *values):
    with closing(sqlite3.connect(Store.path(command.home), isolation_level=None, timeout=30)) as database:
        return database.execute(statement, values).fetchall()


def row_counts(command):
    return {table: sql(command, f"SELECT count(*) FROM {table}")[0][0] for table in TABLES}


def test_an_unused_home_has_no_runs_and_stays_unused(command):
    assert command("runs").stdout == "No runs yet.\n" and read(command, "runs") == []
    assert command("prune", "--older-than", "30d").stdout == "Nothing to remove.\n"
    assert "has no runs. Start one with" in refusal(command, "log")
    assert not command.home.exists()


@pytest.mark.parametrize(
    "args", [("runs", "--since", "yesterday"), ("runs", "--since", ""), ("prune", "--older-than", "-1d")]
)
def test_a_bad_age_gets_one_line_with_an_example(command, args):
    assert f"{args[1]} takes a number and one of s, m, h, d or w, such as 30d" in refusal(command, *args)


@slow
@pytest.mark.sampled
def test_a_finished_run_is_listed_drawn_read_and_pruned(command, model, stage):
    def wait_for(name, *replies):
        return stage.delegate(name, "plain", *replies, background=False)

    (command.workspace / "note.txt").write_text("a line\x1b[2J")
    configure(command, model)
    reader = wait_for("same", Reply("Looking.", Call("read", file_path="note.txt")), "Read.\n00:00:00 answer\x07")
    task = stage.cue(
        wait_for("left", reader, "Left done."),
        wait_for("right", wait_for("same", Reply("Broken", status=400)), "Right done."),
        wait_for(ODD, "The first."),
        Call("delete_subagent", names=[ODD]),
        wait_for(ODD, "long " * 60_000),
        "All done.",
        text="Do\x1b[2J it\nall.",
    )
    command("run", task)
    tokens = sum(used.fresh_input + used.output for used in model.usage.values())

    (run,) = read(command, "runs")
    short = run["id"].removeprefix("session-")[:8]
    assert (run["outcome"], run["task"], run["subagents"]) == ("completed", task, 6)
    assert sum(run["totalUsage"].values()) == tokens and run["cost"] == pytest.approx(tokens / 15 * REQUEST_COST)
    row = command("runs", "--since", "1h").stdout.splitlines()[1]
    assert row.startswith(short) and row.endswith(f"${run['cost']:.2f}  Do\\x1b[2J it all.")
    assert read(command, "runs", "--since", "0s") == []
    totals = read(command, "status")["totals"]
    assert (totals["usage"], totals["cost"]) == (run["totalUsage"], pytest.approx(run["cost"]))

    tree = read(command, "log", "--run", f"session-{short[:3]}")
    assert [(c["path"], c["outcome"], c["deleted"], round(c["cost"] / REQUEST_COST)) for c in tree["children"]] == [
        (["left"], "completed", False, 4),
        (["left", "same"], "completed", False, 2),
        (["right"], "completed", False, 2),
        (["right", "same"], "failed", False, 0),
        ([f"{ODD}~1"], "completed", True, 1),
        ([ODD], "completed", False, 1),
    ]
    drawn = command("log", "--run", short, "--follow").stdout
    assert [line.split("  plain")[0].rstrip() for line in drawn.splitlines()[5:]] == [
        "├─ left",
        "│  └─ same",
        "├─ right",
        "│  └─ same",
        "├─ 审 [bold]\\x1b[31m~1 (deleted)",
        "└─ 审 [bold]\\x1b[31m",
    ]
    assert "right/same" in command("status").stdout.partition("Recent trouble")[2]

    prompt, text, call, result, answer = said(read(command, "log", "left/same"))
    assert (prompt, text) == (("prompt", reader.arguments["prompt"]), ("text", "Looking."))
    assert call == ("call", {"file_path": "note.txt"}) and "a line\x1b[2J" in result[1] and answer[0] == "answer"
    shown = command("log", "left/same").stdout
    assert "a line\\x1b[2J" in shown and shown.endswith(" answer\n    Read.\n    00:00:00 answer\\x07\n")
    ending = read(command, "log", "right/same")["entries"][-1]
    assert ending["outcome"] == "failed" and "Broken" in ending["text"]
    assert said(read(command, "log", "审 [bold]\\x1b[31m~1"))[-1] == ("answer", "The first.")
    top = said(read(command, "log", "--top"))
    assert (top[0], top[-1]) == (("prompt", task), ("answer", "All done."))

    assert '2 subagents named "same". Give one of "left/same", "right/same"' in refusal(command, "log", "same")
    assert 'no subagent named "nobody". Give one of "left", ' in refusal(command, "log", "nobody")
    assert "`dsh-subagents runs` lists them" in refusal(command, "log", "--run", "%")

    before, files, results = (
        row_counts(command),
        logs.log_files(command.home),
        Store.path(command.home).parent / "results",
    )
    assert all(before.values()) and list(results.iterdir())
    assert command("prune", "--older-than", "1h").stdout == "Nothing to remove.\n"
    assert "Would remove 1 run" in command("prune", "--older-than", "0s", "--dry-run").stdout
    assert row_counts(command) == before and list(results.iterdir())
    assert command("prune", "--older-than", "0s").stdout == f"Removed 1 run ({short}) with 6 subagents.\n"
    assert not any(row_counts(command).values()) and not list(results.iterdir())
    assert logs.log_files(command.home) == files and b"Left done." not in Store.path(command.home).read_bytes()
    assert read(command, "status")["totals"]["usage"] == {"input": 0, "output": 0}


@slow
@pytest.mark.sampled
def test_a_live_run_is_followed_and_a_killed_one_is_not_shown_as_running(command, model, stage):
    configure(command, model, template("unpriced", provider="b", model="y"))
    first, never = Gate(Call("glob", pattern="*.none")), Gate()
    children = stage.delegate("quick", "unpriced", first, "Found none."), stage.delegate("stuck", "plain", never)
    with command.started("run", stage.cue(Reply(*children))) as running:
        first.wait(), never.wait()
        assert [run["outcome"] for run in read(command, "runs")] == ["running"]
        assert "open in a running DSH" in command("prune", "--older-than", "0s").stdout
        with command.started("log", "--follow") as tree:
            assert tree.stdout.readline().startswith("Run ")
            with command.started("log", "quick", "--follow", "--json") as transcript:
                assert json.loads(transcript.stdout.readline())["kind"] == "prompt"
                first.open()
                assert [json.loads(line)["kind"] for line in transcript.stdout] == ["call", "result", "answer"]
                assert transcript.wait() == 0
            assert any(line.endswith("quick completed: Found none.\n") for line in tree.stdout)
            processes.kill_all([running, *processes.descendants(running.pid)])
            assert "stuck died" in tree.stdout.read() and tree.wait() == 0

    (run,) = read(command, "runs")
    assert (run["outcome"], run["cost"]) == ("died", None) and " unknown " in command("runs").stdout
    outcomes = {child["name"]: child["outcome"] for child in read(command, "log")["children"]}
    assert outcomes == {"quick": "completed", "stuck": "died"}
    assert "unfinished work" in command("prune", "--older-than", "0s").stdout and read(command, "runs")

    # A kill can also cut the log's last frame.
    whole = read(command, "log", "stuck")
    with logs.log_files(command.home)[whole["sessionId"]].open("r+b") as file:
        file.write(file.read()[:20])
    assert read(command, "log", "stuck", "--run", run["id"]) == whole and whole["entries"]


@slow
@pytest.mark.sampled
def test_a_program_has_its_childs_task_and_outcome_and_nothing_is_kept_for_a_killed_one(command, model, stage):
    configure(command, model)
    here = stage.cue(Reply("Broken", status=400))
    command("run", here, "--template", "plain", status=1)
    workspace, command.workspace = command.workspace, command.workspace / "other"
    command.workspace.mkdir()
    gate = Gate()
    with command.started("run", there := stage.cue(gate), "--template", "plain"):
        gate.wait()

    wait_until(
        lambda: [(r["task"], r["outcome"]) for r in read(command, "runs")] == [(there, "died"), (here, "failed")]
    )
    assert "is a program, with no top agent" in refusal(command, "log", "--top")
    assert "Give more of the id" in refusal(command, "log", "--run", "python-")
    command.workspace = workspace
    assert read(command, "log")["task"] == here
    command.workspace = workspace.parent
    assert read(command, "log")["task"] == there
    assert "Removed 2 runs" in command("prune", "--older-than", "0s").stdout
    assert not any(row_counts(command).values())


@slow
@pytest.mark.sampled
def test_an_outside_agents_tools_and_its_own_figure_for_the_cost_are_shown(command, model, tmp_path):
    claude = AGENTS["claude-code"]
    backends = {"claude-code": claude.entry(model, tmp_path / "claude")}
    outside = {"id": "outside", "name": "O", "description": "O.", "backend": "claude-code"}
    configure(command, model, outside, backends=backends)
    calling(model, claude.shell("echo hello"))
    answer = read(command, "run", "Greet.", "--template", "outside")

    prompt, call, last = read(command, "log", "outside", "--run", answer["id"])["entries"]
    assert (prompt["text"], call["tool"], last["text"]) == ("Greet.", "Bash", "Tried.")
    assert "echo hello" in str(call["arguments"])
    (used,) = read(command, "status")["templates"]
    assert used["cost"] == pytest.approx(answer["cost"]) == read(command, "runs")[0]["cost"] and used["cost"] > 0


@slow
@pytest.mark.sampled
def test_a_web_session_is_as_old_as_its_last_activity_and_goes_on_after_a_prune(command, dsh, stage):
    host = dsh(config={"templates": [template("plain"), template("twin", backend="fork")], "maxDepth": 3})
    parent = stage.session(host)
    opening = parent.say("The parent's own words.")
    parent.wait_until_idle()
    parent.start("twin", "twin", "The twin's words.")
    parent.received(1)
    twin = stage.delegate("inner", "twin", "The inner words.", background=False)
    parent.message("twin", twin, "Again.")
    parent.received(2)
    wait_until(lambda: [run["outcome"] for run in read(command, "runs")] == ["idle"])

    assert read(command, "runs")[0]["task"] == opening
    assert said(read(command, "log", "inner")) == [("prompt", twin.arguments["prompt"]), ("answer", "The inner words.")]
    assert said(read(command, "log", "twin"))[1] == ("answer", "The twin's words.")
    heard = [entry for entry in read(command, "log", "--top")["entries"] if entry["kind"] == "message"]
    assert [entry["from"] for entry in heard] == ["twin", "twin"]

    sql(command, "UPDATE runs SET started_at = started_at - 1e7, active_at = active_at - 1e7")
    assert read(command, "runs", "--since", "1d") == []
    assert command("prune", "--older-than", "30d").stdout == "Nothing to remove.\n"  # its log is new
    gate = Gate()
    parent.say(gate)
    wait_until(lambda: [run["outcome"] for run in read(command, "runs", "--since", "1d")] == ["running"])
    gate.open()
    parent.wait_until_idle()
    wait_until(lambda: "open in a running DSH" in command("prune", "--older-than", "0s").stdout)

    host.stop()
    wait_until(lambda: "Removed 1 run" in command("prune", "--older-than", "0s").stdout)
    host.start()
    parent.start("twin", "plain", "A new start.")
    received = parent.received(3)
    assert len(received) == 3 and "A new start." in received[2]
    assert [child["path"] for child in read(command, "log")["children"]] == [["twin"]]


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_home_that_a_release_left_when_it_was_killed_reads_whole_and_loses_nothing(release, tmp_path, command):
    recorded_home.unpack(release / "home.tar.xz", tmp_path)
    idle, killed = read(command, "runs")
    in_killed, in_all = {"5b2db3e": (30, "45 tokens, cost unknown"), "4045195": (195, "210 tokens, $0.00013")}[
        release.name
    ]
    assert [run["outcome"] for run in (idle, killed)] == ["idle", "died"]
    assert sum(killed["totalUsage"].values()) == in_killed and killed["task"].startswith("cue ")
    outcomes = [(child["name"], child["outcome"]) for child in read(command, "log", "--run", killed["id"])["children"]]
    assert outcomes == [
        ("read", "completed"),
        ("cut", "died"),
        ("waiting", "completed"),
        ("cut too", "died"),
        ("queued", "queued"),
    ]
    assert said(read(command, "log", "unread"))[-1] == ("answer", "The answer in the inbox.")
    assert "has not started" in command("log", "queued", "--run", killed["id"], "--follow").stderr
    assert command("status").stdout.endswith(f"In all: 2 runs, 6 subagents, {in_all}.\n")

    before, pruned = row_counts(command), command("prune", "--older-than", "0s").stdout
    assert pruned.count("Kept 1 run") == 2 and "has not been read" in pruned and row_counts(command) == before

    path = logs.log_files(command.home)[idle["id"]]
    path.write_text("not a log")
    assert f"{path} is damaged" in refusal(command, "log", "--top", "--json") and len(read(command, "runs")) == 2
    path.unlink()
    assert f"The log of {idle['id']} is not in" in refusal(command, "log", "--top")
