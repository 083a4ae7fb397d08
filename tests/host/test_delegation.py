"""Starting children, on the real DSH's web profile."""

import json

import pytest

from dsh_subagent_templates.testing import Call, Reply
from tests.stage import Gate, Stage, template, text_of

pytestmark = pytest.mark.slow

ODD_NAME = '审查 "A" {{x}}'
NATIVE = {"subagent_fork", "send_message", "list_agents", "interrupt_agent"}
MANAGING = {
    "wait_subagents",
    "read_subagent",
    "list_subagents",
    "message_subagent",
    "interrupt_subagent",
    "delete_subagent",
}
TEMPLATES = [
    template("plain"),
    template("other", provider="a", model="x"),
    template("tuned", provider="deepseek-official", model="deepseek-flash", reasoningEffort="low", maxTokens=1234),
    template("locked", preset="standard", toolFilter={"allow": []}),
    template("coded", preset="ptc", toolFilter={"allow": ["read"]}),
    template("narrow", toolFilter={"allow": ["read", "write", "job_*", "no_such_tool"], "deny": ["write"]}),
    template("poet", persona="You answer in verse about {{x}}."),
    template("small", preset="minimal", persona="You are tiny."),
    template("reader", sandbox="read-only"),
    template("writer", sandbox="workspace-write"),
    template("forked", backend="fork"),
    template("no-provider", provider="nowhere", model="x"),
    template("no-effort", provider="deepseek-official", model="deepseek-flash", reasoningEffort="medium"),
    template("no-preset", preset="nowhere"),
]


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(config={"templates": TEMPLATES, "noticeBatchMs": 0})


@pytest.fixture
def stage(shared_stage):
    return shared_stage


@pytest.fixture
def parent(stage, host):
    return stage.session(host)


def test_a_child_runs_on_its_own_route_and_its_answer_comes_back(parent):
    child = parent.start("scout", "other", Reply("Found it.", input_tokens=100, output_tokens=23))

    assert (child.first_request.provider, child.first_request.model) == ("a", "x")
    opening, answer, account = parent.received(1)[0].splitlines()
    assert (opening, answer) == ('subagent "scout" finished.', "Found it.")
    assert account.startswith("[a/x; 123 tokens; ")
    assert parent.stage.model.wait_for(lambda r: "Found it." in r.new_text).provider == "deepseek-official"


def test_a_child_is_an_ordinary_titled_session_in_its_parents_workspace(parent, host):
    (host.workspace / "sub").mkdir(exist_ok=True)
    parent.call(Call("working_directory", cd="sub"))
    child = parent.start(ODD_NAME, "plain")
    child.endings()

    header = host.header(child.id)
    assert header["cwd"] == host.header(parent.id)["cwd"] and not {"parentSession", "origin"} & header.keys()
    assert json.dumps(str(host.workspace / "sub")) in child.first_request.text
    assert [event["data"]["title"] for event in child.log("session/title")] == [ODD_NAME]
    assert child.id in json.dumps(host.api("session/list", {"_request": {}}))
    assert child.id in (host.home / "storages" / "workspace.json").read_text()


def test_an_odd_name_works_with_every_tool(parent):
    quoted = json.dumps(ODD_NAME, ensure_ascii=False)
    child = parent.start(ODD_NAME, "plain", Call("ask_parent", question="Which?"), "first")

    assert f"You are the subagent {quoted}" in child.first_request.text
    assert parent.received(2)[0] == f"subagent {quoted} sent a message:\nWhich?"
    assert parent.message(ODD_NAME, "second") == f"Delivered to {quoted}."
    assert parent.received(3)[2].startswith(f"subagent {quoted} finished.\nsecond")
    assert (
        parent.call(Call("list_subagents"))
        == f'- {quoted} (plain; last task completed; last call "ask_parent Which?"): idle'
    )
    assert parent.call(Call("interrupt_subagent", name=ODD_NAME)).startswith(f"Interrupted {quoted}")
    assert parent.call(Call("delete_subagent", names=[ODD_NAME])) == f"Deleted: {quoted}."


def test_no_text_for_a_model_holds_a_session_id(parent):
    child = parent.start("one", "plain", Call("ask_parent", question="?"))
    parent.received(2)
    parent.call(parent.stage.delegate("two", "plain", background=False), Call("list_subagents"))

    for request in parent.stage.model.requests:
        shown = json.dumps([request.system, request.text, request.body.get("tools")])
        assert parent.id not in shown and child.id not in shown


def test_messages_keep_their_true_source(parent):
    child = parent.start("one", "plain", Call("ask_parent", question="?"))
    parent.received(2)

    def sources(session):
        found = [event["data"]["source"] for event in session.log("user/message")]
        return [(source["kind"], source["senderSessionId"]) for source in found if "senderSessionId" in source]

    assert sources(child) == [("agent-message", parent.id)]
    assert sources(parent) == [("agent-message", child.id), ("subagent-settled", child.id)]
    assert all(event["data"]["source"]["kind"] != "user" for event in child.log("user/message"))


def test_the_managing_tools_join_with_the_first_successful_delegation(parent):
    fresh = set(parent.next_request().tools)
    assert {"subagent", "list_subagent_templates"} <= fresh and not fresh & {*MANAGING, "ask_parent"}

    parent.call(parent.stage.delegate("x", "no-provider"))
    assert set(parent.next_request().tools) == fresh

    parent.call(parent.stage.delegate("x", "plain"), then=lambda request: str(set(request.tools) >= MANAGING))
    parent.call(Call("delete_subagent", names=["*"]))
    request = parent.next_request()
    assert set(request.tools) == fresh | MANAGING
    assert "True" in [message.text for message in request.messages]


def test_a_child_at_the_depth_cap_can_only_ask(parent):
    request = parent.start("one", "plain").first_request

    assert {tool for tool in request.tools if "agent" in tool or "parent" in tool} == {"ask_parent"}
    assert request.text.count("You are the subagent") == 1


@pytest.mark.parametrize("preset", ["standard", "minimal", "cordis"])
def test_ours_is_the_one_way_to_delegate_in_every_preset(stage, host, preset):
    parent = stage.session(host, preset=preset)
    child = parent.start("one", "plain", "an answer")

    assert "an answer" in parent.received(1)[0]
    for request in (parent.next_request(), child.first_request):
        assert not NATIVE & set(request.tools)
    assert "ask_parent" in child.first_request.tools and "You are the subagent" in child.first_request.text
    assert host.header(child.id)["agentPreset"] == preset


def test_code_can_delegate_and_gets_the_result_once(stage, host):
    parent = stage.session(host, preset="ptc")
    parent.command("/permission danger-full-access")
    arguments = stage.delegate("one", "other", "forty-two", background=False).arguments
    code = f"const result = await tools.subagent({json.dumps(arguments)}); return result.kind + result.output;"

    assert "foregroundforty-two" in parent.call(Call("run_code", code=code, description="Delegate"))
    request = parent.next_request()
    assert "message_subagent" in request.system and not any(name in request.system for name in NATIVE)
    assert parent.received() == []


def test_an_empty_allow_list_leaves_only_ask_parent(parent, host):
    child = parent.start("one", "locked", Call("write", file_path="locked.txt", content="x"))

    assert child.first_request.tools == ("ask_parent",)
    assert parent.stage.model.wait_for(lambda r: r.prompt == child.prompt and r.step).results[0].startswith("Error")
    assert not (host.workspace / "locked.txt").exists()


def test_a_filter_intersects_the_presets_tools(parent):
    tools = parent.start("one", "narrow").first_request.tools
    assert set(tools) == {"read", "job_kill", "job_list", "job_output", "ask_parent"}


def test_a_filter_cannot_be_bypassed_with_code(parent):
    assert set(parent.start("one", "coded").first_request.tools) == {"read", "ask_parent"}


def test_a_persona_is_literal_and_for_that_child_alone(parent):
    system = parent.start("one", "poet").first_request.system

    assert "You answer in verse about {{x}}." in system and "You are a coding agent" not in system
    assert "You are tiny." in parent.start("two", "small").first_request.system
    own = parent.next_request().system
    assert "You are a coding agent" in own and "verse" not in own


def test_effort_and_max_tokens_reach_the_model(parent):
    body = parent.start("one", "tuned").first_request.body
    assert (body["max_tokens"], body["output_config"]["effort"]) == (1234, "low")


@pytest.mark.parametrize(
    ("parent_mode", "kind", "writes"),
    [
        ("workspace-write", "plain", True),
        ("read-only", "plain", False),
        ("read-only", "writer", False),
        ("workspace-write", "reader", False),
    ],
)
def test_a_child_never_has_more_rights_than_its_parent(parent, host, parent_mode, kind, writes):
    parent.command(f"/permission {parent_mode}")
    file = host.workspace / f"{parent_mode}-{kind}.txt"
    parent.start("one", kind, Call("write", file_path=file.name, content="x"))

    parent.received(1)
    assert file.exists() == writes


def test_under_the_auto_preset_no_child_writes_without_the_reviewer(dsh, model):
    stage, reviewed = Stage(model), []
    play = model.script

    def script(request):
        if "REVIEW_POLICY" not in request.system:
            return play(request)
        reviewed.append(request.text)
        return json.dumps({"risk": "low", "decision": "allow"})

    model.script = script
    host = dsh(
        config={"templates": [template("plain"), template("writer", sandbox="workspace-write")]},
        rows=[{"insert": [{"id": "auto-review", "name": "@deepseek-ai/dsh-experimental-auto-review"}]}],
    )
    parent = stage.session(host)
    parent.command("/permission auto")

    for kind in ("plain", "writer"):
        parent.start(kind, kind, Call("write", file_path=f"{kind}.txt", content="x"))
    parent.received(2)

    assert (host.workspace / "plain.txt").exists() and any("plain.txt" in text for text in reviewed)
    assert not (host.workspace / "writer.txt").exists()


def test_a_fork_sees_ended_turns_and_a_spawn_does_not(parent):
    earlier = parent.say("the password is swordfish")
    parent.endings()

    fork = parent.start("fork", "forked", "forked answer")
    spawn = parent.start("spawn", "plain", "spawned answer")

    assert earlier in fork.first_request.text and "swordfish" in fork.first_request.text
    assert not any(message.calls for message in fork.first_request.messages)
    assert "swordfish" not in spawn.first_request.text
    assert sorted(text.splitlines()[1] for text in parent.received(2)) == ["forked answer", "spawned answer"]


GOOD = {"name": "x", "template": "plain", "prompt": "p", "run_in_background": True}


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({**GOOD, "template": "plane"}, "nearest ids are: plain"),
        ({**GOOD, "model": "y"}, "This tool takes: template, prompt, name, run_in_background"),
        ({**GOOD, "run_in_background": "maybe"}, "run_in_background: must be"),
        ({"name": "x", "template": "plain", "prompt": "p"}, "run_in_background: is required"),
        ({"name": "plain", "template": "Sum it up.", "run_in_background": True}, "it belongs in `prompt`"),
        ({"name": "plain", "prompt": "p", "run_in_background": True}, "put its id in `template`"),
        ({"task": "p"}, 'Call it again as {"template"'),
        ({**GOOD, "name": " \u200b"}, "`name` is blank"),
        ({**GOOD, "name": "n" * 257}, "the limit is 256"),
        ({**GOOD, "prompt": ""}, "`prompt` is blank"),
        ({**GOOD, "prompt": "x" * (2**20 + 1)}, "limit of 1 MiB"),
        ({**GOOD, "template": "no-provider"}, "cannot use its route nowhere/x"),
        ({**GOOD, "template": "no-effort"}, 'does not support reasoning effort "medium"'),
        ({**GOOD, "template": "no-preset"}, "Unknown agent preset: nowhere"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_call_says_what_is_right_and_creates_nothing(parent, host, arguments, advice):
    before = set(host.session_ids())
    result = parent.call(Call("subagent", **arguments))

    assert result.startswith("Error") and advice in result
    assert set(host.session_ids()) <= before | {parent.id}


def test_two_calls_in_one_step_cannot_share_a_name(parent):
    calls = [parent.stage.delegate(name, "plain") for name in ("twin", "twin", "Twin")]
    first, second, third = parent.call(*calls)

    assert "has started" in first and "has started" in third
    assert 'already have a subagent named "twin"' in second
    assert len(parent.received(2)) == 2 and not parent.stage.requests(calls[1].arguments["prompt"])


def test_siblings_are_listed_from_the_second_delegation_on(parent):
    assert "other subagents" not in parent.call(parent.stage.delegate("one", "plain", Gate()))
    second = parent.call(parent.stage.delegate("two", "plain"))
    assert second.endswith('Your other subagents: "one" (working). Deleting them is up to you.')


def test_the_templates_can_be_listed_with_their_routes(parent):
    listed = parent.call(Call("list_subagent_templates")).splitlines()

    assert len(listed) == len(TEMPLATES)
    assert "- tuned (Tuned; route: deepseek-official/deepseek-flash, effort: low): The tuned template." in listed
    assert parent.call(Call("list_subagent_templates", query="poet")).startswith("- poet ")


def test_a_prompt_is_never_a_slash_command(parent):
    prompt = parent.stage.cue("done", text="/permission danger-full-access")
    call = Call("subagent", **{**GOOD, "template": "reader", "prompt": prompt})
    parent.call(call)
    child = parent.child(call)
    child.endings()

    assert text_of(child.log("user/message")[0]["data"]) == prompt
    assert [event["data"]["mode"] for event in child.log("sandbox/mode")] == ["read-only"]
