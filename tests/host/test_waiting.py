"""What a parent gets when it waits, reads, or is sent more than it can take."""

import json
import re
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel

from dsh_subagent_templates.testing import Call, Reply
from tests.local_model.servers import sums_up
from tests.stage import Gate, Stage, template
from tests.support import wait_until

pytestmark = pytest.mark.slow

STEP = Call("glob", pattern="*.nothing")
WINDOW = 40_000
QUARTER = WINDOW // 4 * 3


class Finding(BaseModel):
    line: int


class Review(BaseModel):
    findings: list[Finding]


TEMPLATES = [
    template("plain", provider="deepseek-official", model="deepseek-flash"),
    template("review", outputSchema=Review.model_json_schema()),
    template(
        "list", outputSchema={"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}}
    ),
    template("any", outputSchema={"type": "array"}),
]
CONFIG = {"templates": TEMPLATES, "noticeBatchMs": 0, "maxActiveSubagents": 40, "maxDepth": 2}


@pytest.fixture(scope="module")
def host(shared_dsh, shared_model):
    rows = shared_model.patch({"a": ["x"]})
    rows[0]["config"]["providers"]["a"]["models"][0] |= {"contextWindow": WINDOW, "maxTokens": 2000}
    return shared_dsh(config=CONFIG, rows=rows)


@pytest.fixture
def stage(shared_stage):
    return shared_stage


@pytest.fixture
def parent(stage, host):
    return stage.session(host)


@pytest.fixture
def small(stage, host, parent):
    """A parent on a model with a small window."""
    host.select_model(parent.id, "a", "x")
    host.select_model(stage.session(host).id, "deepseek-official", "deepseek-flash")  # the pick is also the default
    return parent


def is_waiting(parent):
    parent.host.wait_until(lambda: any(e["data"]["name"] == "wait_subagents" for e in parent.log("tool/call")))


def everything_read(parent):
    return parent.next_request().text


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.sampled
def test_thirty_two_results_cost_a_waiting_parent_one_request(parent, stage, host, killed):
    gates = [Gate(f"answer <{number}>") for number in range(32)]
    calls = [stage.delegate(f"c{number}", "plain", gate) for number, gate in enumerate(gates)]
    cue = parent.say(Reply(*calls), Call("wait_subagents"), "All in.")
    is_waiting(parent)
    for gate, call in list(zip(gates, calls, strict=True))[: 20 if killed else 32]:
        gate.wait().open()
        parent.child(call).endings()
    if killed:
        host.kill()
        host.start()
        parent.open()
        parent.received(32)
    else:
        parent.endings()
        assert len(stage.requests(cue)) == 3 and parent.received() == []

    text = everything_read(parent)
    assert [text.count(f'subagent "c{number}" ') for number in range(32)] == [1] * 32
    assert all(f"answer <{number}>" in text for number in range(20 if killed else 32))


@pytest.mark.sampled
def test_a_wait_ends_with_any_a_question_or_the_timeout(parent, stage):
    quick, asking, slow = Gate("from quick"), Gate(Call("ask_parent", question="Which?")), Gate("from slow")
    for name, replies in {"quick": [quick], "asking": [asking, Gate()], "slow": [slow]}.items():
        parent.start(name, "plain", *replies)

    def wait(gate, **arguments):
        calls = len(parent.log("tool/call"))
        results = parent.begin(Call("wait_subagents", **arguments))
        parent.host.wait_until(lambda: len(parent.log("tool/call")) > calls)
        gate.open()
        return results()[0]

    assert parent.call(Call("wait_subagents", timeout_seconds=0.2)) == 'Still working: "quick", "asking", "slow".'
    first = wait(quick, mode="any")
    assert first.startswith('subagent "quick" finished.\nfrom quick') and first.endswith('working: "asking", "slow".')
    assert wait(asking).startswith('subagent "asking" sent a message:\nWhich?')
    parent.call(Call("interrupt_subagent", name="asking"))
    last = wait(slow, names=["slow", "asking", "quick"])
    assert "from slow" in last and re.search('Stopped.*"asking"', last) and re.search('Idle.*"quick"', last)
    assert 'Did you mean "slow"' in parent.call(Call("wait_subagents", names=["slwo"]))
    assert parent.received() == []


@pytest.mark.sampled
def test_reading_wakes_nobody(parent, stage, host):
    answer = "".join(f"第 {number} 行\n" for number in range(4000))
    child = parent.start("one", "plain", STEP, answer)
    parent.received(1)
    parent.wait_until_idle()
    host.restart()

    pages, offset = [], 0
    while offset is not None:
        _, page = parent.call(Call("read_subagent", name="one", offset=offset)).split("\n", 1)
        more = re.search(r"\n\[[\d,]+ more characters: go on with offset (\d+)\]\Z", page)
        pages.append(page[: more.start()] if more else page)
        offset = int(more[1]) if more else None
    assert len(pages) > 1 and "".join(pages) == answer
    assert 'call: glob {"pattern"' in parent.call(Call("read_subagent", name="one", part="activity"))
    assert "past the end" in parent.call(Call("read_subagent", name="one", offset=10**6))
    assert not child.log("session/end-seed") and len(stage.requests(child.prompt)) == 2


def long_answers(count):
    return [f"<{number}> " + f"finding {number}. " * 8000 for number in range(count)]


def assert_nothing_drowns_or_is_lost(requests, answers):
    sizes = [sum(len(m.text.encode()) for m in request.new if m.text.startswith('subagent "')) for request in requests]
    assert 0.8 * QUARTER < max(sizes) <= QUARTER * 1.02
    new = "\n".join(request.new_text for request in requests)
    files = re.findall(r"read_subagent with offset \d+ goes on. The whole text is in (.*)\]", new)
    assert sorted(Path(file).read_text() for file in files) == sorted(answers)


@pytest.mark.parametrize("count", [8, 36])
@pytest.mark.sampled
def test_notices_take_a_quarter_of_the_window_at_most(small, stage, host, count):
    answers, busy = long_answers(count), Gate(STEP)
    calls = [
        stage.delegate(f"c{n}", "plain", lambda _, text=text: busy.wait() and text) for n, text in enumerate(answers)
    ]
    cue = small.say(Reply(*calls), busy)
    host.wait_until(lambda: str(small.log("agent/inbox/spliced")).count("'subagent-settled'") >= count)
    busy.open()
    small.received(count)
    small.wait_until_idle()

    # So many results fill the window. A compaction's request repeats old messages, and those after it lack the cue.
    since = stage.model.requests[stage.model.requests.index(stage.first_request(cue)) :]
    steps = [request for request in since if "ask_parent" not in request.tools and not sums_up(request)]
    assert_nothing_drowns_or_is_lost(steps, answers)


@pytest.mark.parametrize("how", ["foreground", "wait"])
def test_calls_share_that_room(small, stage, how):
    answers = long_answers(5)
    calls = [stage.delegate(f"c{n}", "plain", text, background=how == "wait") for n, text in enumerate(answers)]
    cue = small.say(Reply(*calls), *[Call("wait_subagents")] * (how == "wait"))
    small.host.wait_until(lambda: "".join(r.new_text for r in stage.requests(cue)).count("The whole text is in") == 5)

    requests = stage.requests(cue)
    if how == "foreground":
        assert_nothing_drowns_or_is_lost(requests, answers)
    assert max(len(request.new_text.encode()) for request in requests) <= QUARTER * 1.05


def test_an_answer_is_kept_through_bookkeeping(parent):
    done = Call("todo_write", todos=[{"content": "Review", "status": "completed"}])
    parent.start("one", "plain", Reply("Let me look.", STEP), Reply("Two faults: a and b.", done), "See above.")

    assert parent.received(1)[0].startswith('subagent "one" finished.\nTwo faults: a and b.\n\nSee above.\n[')


def test_a_schema_is_a_tool_and_not_prose(parent, stage):
    wrong, right = Call("submit_answer", findings=[{"line": "x"}]), Call("submit_answer", findings=[{"line": 3}])
    child = parent.start("one", "review", wrong, right, "never")
    assert parent.received(1)[0].splitlines()[1] == '{"findings": [{"line": 3}]}'

    first, repair = stage.requests(child.prompt)
    [tool] = [tool for tool in first.body["tools"] if tool["name"] == "submit_answer"]
    assert tool["input_schema"] == Review.model_json_schema() and "findings" not in first.text + first.system
    assert "$.findings[0].line" in repair.new_text


@pytest.mark.sampled
def test_a_schema_that_is_no_object_is_wrapped_with_its_references(parent, stage):
    child = parent.start("one", "list", Call("submit_answer", answer=[1, 2]))
    assert parent.received(1)[0].splitlines()[1] == "[1, 2]"

    [tool] = [tool for tool in child.first_request.body["tools"] if tool["name"] == "submit_answer"]
    offered = Draft202012Validator(tool["input_schema"])
    assert offered.is_valid({"answer": [1]}) and not offered.is_valid({"answer": ["1"]})


@pytest.mark.sampled
def test_code_can_hand_in_an_answer_and_wait_for_one(stage, host):
    parent = stage.session(host, preset="ptc")
    cue = stage.cue(
        Call("run_code", description="Answer", code="await tools.submit_answer({findings: [{line: 1}]})"), "never"
    )
    call = {"name": "one", "template": "review", "prompt": cue, "run_in_background": True}
    parent.call(Call("run_code", description="Delegate", code=f"await tools.subagent({json.dumps(call)})"))

    assert parent.received(1)[0].splitlines()[1] == '{"findings": [{"line": 1}]}'
    again = stage.cue('{"findings": []}')
    code = f"await tools.message_subagent({{name: 'one', message: '{again}'}}); return tools.wait_subagents({{}})"
    assert '"outcome": "completed"' in parent.call(Call("run_code", description="Wait", code=code)).replace(
        '":"', '": "'
    )
    assert everything_read(parent).count('subagent "one" finished') == 1


def test_an_answer_that_is_nested_too_deeply_fails_and_frees_its_slot(parent, stage):
    deep = "[" * 600 + "]" * 600
    report = parent.call(
        stage.delegate("one", "any", deep, Call("submit_answer", answer=json.loads(deep)), deep, background=False)
    )

    assert "failed" in report and "nested more than 100 levels" in report and parent.statuses() == {"one": "idle"}


def test_after_a_compaction_a_parent_is_told_once_who_still_works(parent):
    parent.start("done", "plain", "a long story " * 3000)
    parent.start("busy", "plain", Gate())
    parent.received(1)
    parent.wait_until_idle()
    parent.command("/compact")
    parent.host.wait_until(lambda: parent.log("compaction/summary"))

    note = 'Your history was compacted. Your subagents: "busy" (working), "done" (idle).'
    assert parent.next_request().text.count(note) == 1 and parent.next_request().text.count(note) == 1


@pytest.mark.sampled
def test_a_stall_is_told_once_and_stops_nothing(dsh, model):
    with closing(Stage(model)) as stage:
        parent = stage.session(dsh(config={**CONFIG, "stallSeconds": 2}))
        hung = Gate("at last")
        leaf = stage.delegate("leaf", "plain", STEP, hung, background=False)
        result = parent.call(stage.delegate("hung", "plain", STEP, hung, background=False))
        assert result.startswith(
            'subagent "hung" has stalled.\nIt has shown no progress for 2 s. Its last tool call: "glob'
        )
        assert "(plain; stalled;" in parent.call(Call("list_subagents"))

        # One that waits for a child of its own is not stalled, but learns that this one is.
        middle = parent.start("middle", "plain", leaf, "I was told.")
        assert parent.received(1)[0].startswith('subagent "middle" finished.\nI was told.')
        assert "has stalled" in stage.requests(middle.prompt)[1].results[0]

        hung.open()
        parent.host.wait_until(lambda: 'subagent "hung" finished.\nat last' in "".join(parent.received()))
        assert "stalled" not in "".join(parent.received())


@pytest.mark.sampled
def test_an_answer_is_kept_through_bookkeeping_in_code(stage, host):
    parent = stage.session(host, preset="ptc")
    done = "await tools.todo_write({todos: [{content: 'Review', status: 'completed'}]})"
    steps = [
        ("Let me count.", "return 1 + 1"),
        ("Let me look.", "await tools.glob({pattern: '*'})"),
        ("Two faults.", done),
    ]
    cue = stage.cue(*(Reply(said, Call("run_code", description="Do", code=code)) for said, code in steps), "See above.")
    call = {"name": "one", "template": "plain", "prompt": cue, "run_in_background": True}
    parent.call(Call("run_code", description="Delegate", code=f"await tools.subagent({json.dumps(call)})"))

    assert parent.received(1)[0].startswith('subagent "one" finished.\nTwo faults.\n\nSee above.\n[')


@pytest.mark.sampled
def test_long_results_wait_while_python_cannot_cut_them(small, stage, host):
    answers, busy = long_answers(4), Gate(STEP)
    calls = [
        stage.delegate(f"c{n}", "plain", lambda _, text=text: busy.wait() and text) for n, text in enumerate(answers)
    ]
    cue = small.say(Reply(*calls), busy)
    host.wait_until(lambda: str(small.log("agent/inbox/spliced")).count("'subagent-settled'") >= 4)
    python = psutil.Process(host.sidecar_pid)
    python.suspend()
    try:
        busy.open()
        host.wait_until(lambda: len(small.log("step/end")) == 2)
        with pytest.raises(TimeoutError):  # longer than a parent waits for its scope
            wait_until(lambda: len(stage.requests(cue)) > 2, timeout=7)
    finally:
        python.resume()
    small.received(4)
    small.wait_until_idle()

    assert_nothing_drowns_or_is_lost(stage.requests(cue), answers)
