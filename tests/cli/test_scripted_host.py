"""The scripted model, as the real DSH sees it."""

import threading

import pytest

from dsh_subagent_templates.testing import Call, Reply, Tally

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(plugin=False)


@pytest.fixture(params=[("deepseek-official", "deepseek-flash"), ("a", "x")], ids=["messages", "chat"])
def session(request, host):
    session = host.create_session()
    host.select_model(session, *request.param)
    host.model.requests.clear()
    return session


@pytest.mark.sampled
def test_a_tool_call_comes_back_as_a_result(host, session):
    (host.workspace / "note.txt").write_text("审查")
    call = Call("read", file_path="note.txt")
    host.model.script = lambda request: "Seen." if request.results else Reply("Reading.", call)
    host.prompt(session, "Read the note")
    (end,) = host.wait_for_turns(session)

    first, second = host.model.requests
    assert end["data"]["reason"]["kind"] == "completed"
    assert (first.step, first.new_text, first.prompt) == (0, "Read the note", "Read the note")
    assert "read" in first.tools and first.system
    assert first.session_id == (session if first.provider == "deepseek-official" else None)
    assert [m.calls for m in second.messages if m.role == "assistant"] == [(call,)]
    assert second.step == 1 and "审查" in second.results[0]
    assert "parentSession" not in host.header(session) and host.header(session)["id"] == session


def test_errors_limits_and_usage_reach_the_log(host, session):
    replies = [Reply("Cut", max_tokens=True, input_tokens=70), Reply("Insufficient Balance", status=402)]
    host.model.script = lambda request: replies.pop(0)
    for turn in (1, 2):
        host.prompt(session, "Go")
        ends = host.wait_for_turns(session, turn)

    assert ends[0]["data"]["reason"]["kind"] == "max-tokens"
    assert ends[1]["data"]["reason"]["error"]["code"] == "QUOTA"
    assert host.log(session, "assistant/message")[0]["data"]["usage"]["inputTokens"] == 70


def test_cached_tokens_reach_the_log_and_the_running_count(host, session):
    before = host.model.usage
    counts = {"input_tokens": 7, "cached_tokens": 300, "cache_write_tokens": 40, "output_tokens": 2}
    host.model.script = lambda request: Reply("Hi", **counts)
    for turn in (1, 2):
        host.prompt(session, "Go")
        host.wait_for_turns(session, turn)

    usage = host.log(session, "assistant/message")[0]["data"]["usage"]
    assert [usage[f"{kind}Tokens"] for kind in ("input", "cacheRead", "cacheWrite", "output")] == [7, 300, 40, 2]
    route = "{0.provider}/{0.model}".format(host.model.requests[0])
    assert host.model.usage == {**before, route: before.get(route, Tally()) + Tally(14, 600, 80, 4)}


@pytest.mark.parametrize("route", [("deepseek-official", "deepseek-flash"), ("a", "x")], ids=["messages", "chat"])
def test_only_the_users_words_count_as_said(host, tmp_path, route):
    (tmp_path / ".git").mkdir()
    (tmp_path / "AGENTS.md").write_text("Indent with care.")
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/AGENTS.md").write_text("Inner rules.")
    (tmp_path / "inner/note.txt").write_text("A note.")
    skill = tmp_path / ".dsh/skills/house-style/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: house-style\ndescription: How we write.\n---\nShort sentences.")
    session = host.create_session(cwd=tmp_path)
    host.select_model(session, *route)
    host.model.requests.clear()

    def command(line):
        return host.api("commands/execute", {"agentId": session, "line": line, "submittedAttachments": []})

    replies = [*[Call("read", file_path="inner/note.txt")] * 5, "Read."]
    host.model.script = lambda request: replies.pop(0) if replies else "Fine."
    said = ["Read the note", "Use /house-style now", "Go on"]
    host.prompt(session, said[0])
    host.wait_for_turns(session)
    host.select_model(session, "b", "y")
    host.select_model(session, route[0], "y" if route[0] == "a" else "deepseek-v4-pro")
    command("/plan")
    host.prompt(session, said[1])
    host.wait_for_turns(session, 2)

    requests = list(host.model.requests)
    context = ["Indent with care.", "Inner rules.", "How we write.", "Short sentences.", "[model changed", "plan mode"]
    assert all(text in requests[-1].text for text in [*context, "You are repeating"])
    assert {request.prompt for request in requests} == {said[0]}
    assert [m.text for request in requests for m in request.new if m.role == "user"] == said[:2]

    command("/compact")
    host.prompt(session, said[2])
    host.wait_for_turns(session, 3)
    last = host.model.requests[-1]
    assert "<compacted-summary>" in last.text and last.prompt in said and last.new_text == said[2]


def test_a_stalled_stream_can_be_cancelled(host, session):
    stalled, release = threading.Event(), threading.Event()

    def stall():
        yield "Half"
        stalled.set()
        release.wait()
        yield " and the rest"

    host.model.script = lambda request: Reply(stall())
    host.prompt(session, "Go")
    assert stalled.wait(60)
    host.cancel(session)
    (end,) = host.wait_for_turns(session)
    release.set()
    assert end["data"]["reason"]["kind"] == "aborted"


def test_with_the_web_repair_every_row_activates(host):
    assert host.api("workspace/create", {"request": {"path": str(host.workspace)}})["workspace"]
    assert host.stderr == ""
