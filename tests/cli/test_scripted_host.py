"""The scripted model, as the real DSH sees it."""

import threading

import pytest

from dsh_subagent_templates.testing import Call, Reply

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
