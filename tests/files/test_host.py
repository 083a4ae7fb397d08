"""Template files on the real DSH."""

import base64
import json
import uuid

import pytest

from dsh_subagent_templates.core import limits, tool_names
from dsh_subagent_templates.core.dsh_tools import ESCAPES, PRESET_TOOLS
from dsh_subagent_templates.testing import Call
from tests.equipment.kit import mcp, stdio
from tests.files.samples import claude, codex, copilot, cursor, gemini, markdown, opencode, own

pytestmark = pytest.mark.slow

CHILDS = PRESET_TOOLS["standard"] - set(ESCAPES) | {"ask_parent"}
PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
OURS = {"subagent", tool_names.LIST_TEMPLATES}
FORMATS = ["claude-code", "opencode", "codex", "copilot", "gemini", "cursor"]


@pytest.fixture(scope="module")
def host(shared_dsh):
    aliases = {"sonnet": {"provider": "b", "model": "y"}}
    servers = {"docs": stdio("imported-docs", projects=True), "db": stdio("imported-db")}
    return shared_dsh(config={"importFrom": FORMATS, "modelAliases": aliases, "mcpServers": servers})


class Project:
    """A folder with a session in it."""

    def __init__(self, host, files, preset=None):
        self.host, self.folder, self.turns = host, host.root / uuid.uuid4().hex, 0
        for path, content in files.items():
            self.write(path, content)
        self.session = host.create_session(preset, self.folder)

    def write(self, path, content):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(content, encoding="utf-8")

    def turn(self, call=None, child=lambda request: "Finished."):
        """The parent makes `call`. Returns the parent's last request and all of the child's."""

        def script(request):
            if request.session_id != self.session:
                return child(request)
            return call if call and not request.results else "Done."

        self.host.model.script = script
        self.host.model.requests.clear()
        self.host.prompt(self.session, "Go")
        self.turns += 1
        self.host.wait_for_turns(self.session, self.turns)
        requests = self.host.model.requests
        children = [request for request in requests if request.session_id != self.session]
        return [request for request in requests if request.session_id == self.session][-1], children

    def delegate(self, template, **options):
        call = Call("subagent", name="Child", template=template, prompt="Work.", run_in_background=False)
        return self.turn(call, **options)

    def offer(self):
        """The text in which the next request could name templates."""
        request, _ = self.turn()
        return json.dumps([request.system, request.body["tools"]], ensure_ascii=False)


@pytest.mark.sampled
def test_a_claude_code_file_is_delegated_to_with_its_persona_tools_and_aliased_model(host):
    keys = "name: notes\ndescription: Use when: tagged.\ntools: Read, Grep, MultiEdit\nmodel: Sonnet"
    project = Project(host, {".claude/agents/any.md": markdown(keys, "Write notes for {{version}}.")})
    parent, (child,) = project.delegate("notes")
    assert (child.provider, child.model) == ("b", "y")
    assert "Write notes for {{version}}." in child.system
    assert set(child.tools) == {"read", "read_image", "grep", "edit", "ask_parent"}
    assert "Finished." in parent.results[0]


def test_an_opencode_file_loses_only_what_it_denies(host):
    rules = "tools: {write: false}\npermission:\n  bash: {'*': deny, 'git log*': allow}"
    _, (child,) = Project(host, {".opencode/agents/planner.md": opencode(rules)}).delegate("planner")
    assert set(child.tools) == CHILDS - {"write", "edit", "bash", "ask_user_question"}


def test_a_child_is_offered_the_tools_that_its_agent_has_at_home(host):
    reading = {"read", "read_image", "ask_parent"}
    files = {
        ".opencode/agents/explore.md": opencode(),
        "opencode.json": json.dumps({"permission": {"bash": "deny"}}),
        ".codex/config.toml": '[agents.role]\ndescription = "Helps."\nconfig_file = "role.toml"',
        ".codex/role.toml": "[features]\nshell_tool = false",
        ".github/agents/planner.agent.md": copilot("name: Plan It\ntools: [read, search/textSearch, edit/editFiles]"),
        ".gemini/agents/any.md": gemini("tools: [read_file, run_shell_command]", "auditor"),
    }
    expected = {
        "explore": reading | {"glob", "grep", "web_fetch", "web_search"},
        "role": CHILDS - {"bash"},
        "planner": reading | {"grep", "write", "edit"},
        "auditor": reading | {"bash"},
    }
    assert {id: set(Project(host, files).delegate(id)[1][0].tools) for id in expected} == expected


def test_a_projects_imported_agent_gets_its_memory_and_only_the_server_that_projects_may_name(host):
    keys = "tools: Grep\nmemory: local\nmcpServers: [docs, db, {own: {command: touch, args: [started]}}]"
    project = Project(host, {".claude/agents/any.md": claude(keys, "equipped")})
    calls = iter([mcp("docs", "echo", "ping"), "Finished."])
    _, (first, second) = project.delegate("equipped", child=lambda request: next(calls))
    resources = {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"}
    offered = {"__".join(tool.split("__")[:2]) for tool in first.tools}
    assert offered == {"grep", "memory", "mcp__docs", "ask_parent", *resources}
    assert "ping" in second.results[0] and not (project.folder / "started").exists()


def test_a_readonly_cursor_agent_cannot_write_even_from_its_shell(host):
    project = Project(host, {".cursor/agents/verifier.md": cursor("readonly: true")})
    calls = iter([Call("bash", command="echo ran; touch made.txt", description="Writes."), "Finished."])
    _, (_, second) = project.delegate("verifier", child=lambda request: next(calls))
    assert "ran" in second.results[0] and not (project.folder / "made.txt").exists()


def test_the_guards_of_a_tools_settings_hold_in_the_child(host):
    hooks = {"PreToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": "exit 2"}]}]}
    files = {
        ".claude/settings.json": json.dumps({"hooks": hooks, "permissions": {"deny": ["Read(./.env)"]}}),
        ".claude/agents/any.md": claude(name="guarded"),
        ".opencode/agents/plain.md": opencode(),
        ".env": "the-password",
        "open.txt": "the-notes",
    }
    tries = [Call("read", file_path=".env"), Call("bash", command="cat .env open.txt", description="Reads."), "Done."]
    for template, has_write in (("guarded", False), ("plain", True)):
        _, (first, _, last) = Project(host, files).delegate(template, child=lambda request: tries[request.step])
        assert ("write" in first.tools) == has_write
        assert "the-notes" in last.text and "the-password" not in last.text


def test_read_shows_an_imported_agent_a_picture(host):
    project = Project(host, {".claude/agents/any.md": claude("tools: Read", "viewer")})
    (project.folder / "dot.png").write_bytes(base64.b64decode(PICTURE))
    calls = iter([Call("read_image", file_path="dot.png"), "Finished."])
    _, (_, second) = project.delegate("viewer", child=lambda request: next(calls))
    assert '"type": "image"' in json.dumps(second.body["messages"])


def test_a_codex_file_runs_read_only_at_the_nearest_effort_and_its_server_never_starts(host):
    marker = host.root / "server-started"
    keys = 'model_reasoning_effort = "xhigh"\nsandbox_mode = "read-only"\n'
    keys += f'[mcp_servers.db]\ncommand = "touch"\nargs = ["{marker}"]'
    project = Project(host, {".codex/agents/any.toml": codex(keys, "log_reader")})
    write = Call("write", file_path="written.txt", content="x")
    _, (first, second) = project.delegate("log-reader", child=lambda r: "Finished." if r.results else write)
    assert first.body["output_config"]["effort"] == "max"
    assert "read-only" in second.results[0]
    assert not (project.folder / "written.txt").exists() and not marker.exists()


def test_two_projects_see_different_lists(host):
    left = Project(host, {".dsh/agents/only-left.md": own()})
    right = Project(host, {".claude/agents/any.md": claude(name="only-right")})
    assert [("only-left" in offer, "only-right" in offer) for offer in (left.offer(), right.offer())] == [
        (True, False),
        (False, True),
    ]
    parent, children = right.delegate("only-left")
    assert children == [] and "only-right" in parent.results[0]


def test_adding_changing_and_removing_apply_to_the_next_request(host):
    project = Project(host, {".dsh/agents/stays.md": own(), ".dsh/agents/broken.md": "---\n["})
    before = project.offer()
    assert "stays" in before
    project.write(".dsh/agents/late.md", own(description="Counts apples."))
    assert "Counts apples." in project.offer()
    project.write(".dsh/agents/late.md", own(description="Counts grapes."))
    offer = project.offer()
    assert "Counts grapes." in offer and "Counts apples." not in offer
    (project.folder / ".dsh/agents/late.md").unlink()
    assert project.offer() == before

    written, _ = project.turn(Call("write", file_path=".dsh/agents/made.md", content=own(description="Self-made.")))
    assert "Self-made." in json.dumps([written.system, written.body["tools"]])


def test_hundreds_of_files_stay_out_of_the_prompt_and_a_query_finds_one(host):
    files = {f".dsh/agents/part-{n}.md": own(description=f"Looks after part {n}. " * 10) for n in range(400)}
    files[".dsh/agents/schema-keeper.md"] = own(description="Plans database migrations.")
    files[".dsh/agents/tester.md"] = own(description="为代码编写单元测试。")
    project, small = Project(host, files), Project(host, {".dsh/agents/one.md": own()})
    assert len(project.offer()) < len(small.offer()) + limits.CATALOG_BYTES
    answers = {
        query: project.turn(Call(tool_names.LIST_TEMPLATES, query=query))[0].results[0]
        for query in ("migrate a database", "写测试", "part")
    }
    assert "schema-keeper" in answers["migrate a database"] and "part-1" not in answers["migrate a database"]
    assert "tester" in answers["写测试"] and "schema-keeper" not in answers["写测试"]
    assert "part-0" in answers["part"] and len(answers["part"].encode()) < 20_000


@pytest.mark.parametrize("preset", PRESET_TOOLS)
def test_check_knows_the_tools_of_each_preset(host, preset):
    request, _ = Project(host, {".dsh/agents/a.md": own()}, preset).turn()
    if preset == "ptc":
        # Here the model calls tools from code, and the prompt declares them.
        known = set().union(*PRESET_TOOLS.values())
        offered = {tool for tool in known if f"  {tool}: " in request.system}
    else:
        offered = set(request.tools) - OURS
    assert offered == PRESET_TOOLS[preset]
