"""`check`, `list` and `new`."""

import json
import re

import pytest

from dsh_subagent_templates.backends import Provider
from dsh_subagent_templates.core.errors import ConfigError
from tests.files.samples import claude, codex, copilot, cursor, gemini, markdown, opencode, own

ROW = "- id: subagent-templates\n  config:\n"


class Plain(Provider):
    """Has no capabilities."""

    def __init__(self, name):
        self.name = name

    async def start(self, request):
        raise AssertionError("`check` must start nothing")


def problems(report, *severities):
    return [
        (problem["file"].rpartition("/")[2], problem["line"], problem["message"])
        for problem in report["problems"]
        if problem["severity"] in severities
    ]


def test_check_gives_configuration_keys_sources_and_problems(world):
    good = world.write("project/.dsh/agents/good.md", own("sandbox: read-only"))
    bad = world.write("project/.dsh/agents/bad.md", own("sandbx: read-only"))
    world.configure(ROW + "    templates: []")
    assert world.check() == {
        "templates": [
            {
                "id": "good",
                "name": "good",
                "description": "Helps.",
                "inheritRoute": True,
                "persona": "Do it.",
                "sandbox": "read-only",
                "source": str(good),
            }
        ],
        "problems": [
            {
                "severity": "error",
                "file": str(bad),
                "line": 4,
                "message": "sandbx: unknown key: did you mean `sandbox`?",
            }
        ],
    }


def test_check_finds_what_a_template_names_but_will_not_get(world):
    world.configure(
        ROW
        + "    backends: {plain: {type: 'tests.files.test_commands:Plain'}}\n"
        + "    modelAliases: {opus: {pool: big}}\n"
        + "    templates:\n"
        + "      - {id: a, name: A, description: Helps., backend: plane}\n"
        + "      - {id: b, name: B, description: Helps., pool: cheap, reasoningEffort: hihg}\n"
    )
    world.write("home/agents/c.md", markdown("description: Helps.\nbackend: plain\nmaxTokens: 5", ""))
    world.write("home/agents/d.md", own("toolFilter:\n  deny:\n  - job_*\n  - mcp__db__*\n  - subagent\n  - Write"))
    world.write("home/agents/e.md", own("preset: minimal\ntoolFilter: {allow: [bash, read]}"))
    world.write("home/agents/f.md", own("toolFilter: {allow: [workflow]}"))
    expected = [
        ("cordis.patch.yml", 6, "unknown backend `plane`: did you mean `plain`?"),
        ("cordis.patch.yml", 4, "`big` is not in `pools`"),
        ("cordis.patch.yml", 7, "`cheap` is not in `pools`"),
        ("cordis.patch.yml", 7, "did you mean `high`?"),
        ("c.md", 4, "does not support `maxTokens`"),
        ("d.md", 9, "has no tool `Write`: did you mean `write`?"),
        ("e.md", 5, "the preset `minimal` has no tool `read`"),
        ("f.md", 4, "`workflow` lets this child start agents"),
    ]
    found = problems(world.check(), "error", "warning")
    assert [place[:2] for place in found] == [place[:2] for place in expected]
    assert all(part in message for (*_, part), (*_, message) in zip(expected, found, strict=True)), found


def test_a_bad_row_fails_check_and_list_but_a_bad_file_fails_only_check(world):
    world.write("home/agents/bad.md", own("sandbox: none"))
    listed = world.run("list")
    assert listed.exit_code == 0 and "explorer" in listed.stdout and "bad.md:4: error: sandbox" in listed.stderr
    world.configure(ROW + "    maxDepth: -1")
    assert [place[:2] for place in problems(world.check(), "error")] == [("cordis.patch.yml", 3), ("bad.md", 4)]
    assert world.run("list").exit_code == 1


def test_no_template_is_an_error_unless_other_projects_may_have_some(world):
    world.configure(ROW + "    importFrom: [codex]\n    starters: false")
    assert "no template in any source" in problems(world.check(), "warning")[0][2]
    assert world.run("list").exit_code == 0
    world.configure(ROW + "    templates: []")
    assert world.run("list").exit_code == 1
    assert problems(world.check(world.write("a.md", "")), "error") == [("a.md", None, "gives no template")]
    assert "no template in any source" in problems(world.check(), "error")[0][2]
    assert "correct the path" in problems(world.check("missing.md"), "error")[0][2]
    assert "ends in .md" in problems(world.check(world.write("a.txt", own())), "error")[0][2]


def test_check_mentions_agents_that_are_not_imported(world):
    world.write("project/.claude/agents/a.md", claude())
    world.write("project/.opencode/agents/b.md", opencode())
    world.write("project/opencode.json", '{"agent": {"c": {"description": "Helps."}}}')
    world.write("project/.codex/config.toml", '[agents.d]\ndescription = "Helps."')
    world.configure(ROW + "    importFrom: [opencode]\n    starters: false")
    report = world.check()
    assert [template["id"] for template in report["templates"]] == ["b", "c"]
    (folder, _, advice), (file, _, more) = problems(report, "info", "warning")
    assert folder == "agents" and "add `claude-code` to `importFrom`" in advice
    assert file == "config.toml" and "add `codex` to `importFrom`" in more


def test_the_format_of_a_path_comes_from_the_option_then_its_folder_then_its_keys(world):
    bare = markdown("description: Helps.")
    assert world.check(world.write("any/.claude/agents/a.md", bare))["templates"]
    assert not world.check(world.write("any/.dsh/agents/a.md", claude("tools: Read")))["templates"]
    assert not world.check(world.write("loose/a.md", bare))["templates"]
    assert world.check(world.root / "loose", "--format", "opencode")["templates"]
    mixed = {"a.md": own(), "b.md": claude("tools: Read", "b"), "c.md": opencode(), "d.toml": codex(name="d")}
    mixed |= {
        "e.agent.md": copilot("tools: [execute]"),
        "f.md": gemini("tools: [replace]", "f"),
        "g.md": cursor("readonly: true"),
    }
    for name, content in mixed.items():
        world.write(f"mixed/{name}", content)
    assert [template["id"] for template in world.check(world.root / "mixed")["templates"]] == list("abcdefg")


def test_check_shows_the_equipment_that_an_agent_ends_up_with(world):
    file = world.write("project/.claude/agents/a.md", claude("skills: a, b\nmemory: local"))
    assert "(parent's route; skills a, b; project memory)" in world.run("check", file).stdout


def test_a_path_is_checked_with_the_trust_of_its_folder(world):
    assert not world.check(world.write("project/.dsh/agents/a.md", own("preset: cordis")))["templates"]
    assert world.check(world.write("home/agents/a.md", own("preset: cordis")))["templates"]


@pytest.mark.parametrize("command", ["check", "list"])
def test_a_file_cannot_write_control_codes_or_lines_to_the_terminal(world, command):
    world.write("project/.dsh/agents/a\n\x1b[2J.md", own(description='"\\e[2J[red]x"'))
    world.write("project/.dsh/agents/b.md", own('"\\e[2J\\nforged": 1'))
    output = world.run(command).output
    assert "\\x1b[2J" in output and "\x1b" not in output and "\nforged" not in output


def test_list_shows_sources_and_takes_words(world):
    world.write("project/.dsh/agents/sql.md", own(description="Tunes slow queries."))
    assert re.search(r"sql +parent's route +.dsh/agents/sql.md +Tunes slow", world.run("list").stdout)
    matches = json.loads(world.run("list", "slow", "query", "--json").stdout)["templates"]
    assert [template["id"] for template in matches] == ["sql"]


def test_new_writes_a_file_that_loads_and_so_does_each_of_its_suggestions(world, monkeypatch):
    (world.project / "sub").mkdir()
    monkeypatch.chdir(world.project / "sub")
    assert world.run("new", "null").exit_code == 0
    file = world.project / ".dsh/agents/null.md"
    report = world.check()
    assert report["templates"][0]["source"] == str(file) and report["problems"] == []

    file.write_text(re.sub(r"(?m)^# (?!pool)(?=[a-z]\w+: )|^inheritRoute.*", "", file.read_text()))
    report = world.check(file)
    assert report["problems"] == [] and {"model", "toolFilter", "backend"} < report["templates"][0].keys()


def test_new_never_overwrites_and_never_leaves_its_folder(world):
    file = world.write("home/agents/mine.md", "Mine.")
    for arguments, message in [(("mine", "--user"), "already exists"), (("../Up",), "try `up`")]:
        error = world.run("new", *arguments).exception
        assert isinstance(error, ConfigError) and message in str(error)
    assert file.read_text() == "Mine." and not (world.project / ".dsh").exists()
