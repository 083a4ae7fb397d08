"""A child gets only those of DSH's own tools that `core/dsh_tools.py` has classified."""

import pytest

from dsh_subagent_templates.core.dsh_tools import CLASSIFIED, PRESET_TOOLS
from dsh_subagent_templates.testing import Call
from tests.stage import template
from tests.support import more_tools
from tests.support.more_tools import NEW_IN_DSH, OF_ANOTHER_PLUGIN

pytestmark = pytest.mark.slow

TEMPLATES = [
    template("plain"),
    template("starry", toolFilter={"allow": ["*", "nov*"]}),
    template("naming", toolFilter={"allow": ["novel"]}),
    template("reader", toolFilter={"deny": ["write", "edit"]}),
]
EDITOR = {"id": "editor", "name": "@deepseek-ai/dsh-tool-str-replace-editor"}
NOT_DSHS = {"list_subagent_templates", *NEW_IN_DSH, *OF_ANOTHER_PLUGIN}


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    return tmp_path_factory.mktemp("tools") / "defined"


@pytest.fixture(scope="module")
def host(shared_dsh, record):
    rows = [*more_tools.rows(record.parent, record), EDITOR]
    return shared_dsh(config={"templates": TEMPLATES}, rows=[{"insert": rows}])


@pytest.fixture
def stage(shared_stage):
    return shared_stage


@pytest.mark.parametrize("preset", PRESET_TOOLS)
def test_every_tool_of_a_preset_is_classified(stage, host, preset):
    session = stage.session(host, preset=preset)
    if preset == "ptc":
        listing = Call("run_code", description="List", code="return Object.keys(tools).join(' ')")
        offered = session.call(listing).strip('"').split()
    else:
        offered = session.next_request().tools
    assert set(offered) - CLASSIFIED == NOT_DSHS


def test_every_tool_that_the_executable_defines_is_classified(host, record):
    defined = set(host.wait_until(lambda: record.exists() and record.read_text()).split())
    assert {"read", "terminal_open", "spawn_teammate"} <= defined
    assert defined - CLASSIFIED == set()


@pytest.mark.parametrize("name", ["plain", "starry"])
def test_an_unclassified_tool_of_dsh_is_withheld_and_another_plugins_is_not(stage, host, name):
    calls = [Call(tool) for tool in ("novel", "own_novel", "foreign", "own_foreign")]
    cue = stage.cue(*calls, "done")
    stage.session(host).call(Call("subagent", name="one", template=name, prompt=cue, run_in_background=False))

    first, *later = stage.requests(cue)
    assert set(first.tools) & (NEW_IN_DSH | OF_ANOTHER_PLUGIN) == OF_ANOTHER_PLUGIN
    assert [request.results[0] == "It ran." for request in later] == [False, False, True, True]


def test_its_exact_name_allows_an_unclassified_tool(stage, host):
    call = stage.delegate("one", "naming", Call("novel"), "done", background=False)
    stage.session(host).call(call)

    first, second = stage.requests(call.arguments["prompt"])
    assert set(first.tools) == {"novel", "ask_parent"} and second.results == ["It ran."]


@pytest.mark.parametrize(("name", "offered"), [("plain", True), ("reader", False)])
def test_denying_write_and_edit_denies_dshs_other_editor(stage, host, name, offered):
    child = stage.session(host).start("one", name, "done")
    assert ("str_replace_editor" in child.first_request.tools) == offered


def test_the_sdk_profile_has_no_unclassified_tool_and_withholds_a_renamed_one(shared_dsh, stage, tmp_path):
    renamed = {"id": "flow", "name": "@deepseek-ai/dsh-tool-workflow", "config": {"toolName": "flow"}}
    rows = [{"insert": [*more_tools.rows(tmp_path), renamed]}]
    host = shared_dsh("sdk", config={"templates": TEMPLATES}, rows=rows)
    call = stage.delegate("one", "plain", "done", background=False)
    cue = stage.session(host).say(call)

    assert set(stage.first_request(cue).tools) - CLASSIFIED == {*NOT_DSHS, "flow"}
    assert set(stage.first_request(call.arguments["prompt"]).tools) - CLASSIFIED == {*OF_ANOTHER_PLUGIN, "ask_parent"}
