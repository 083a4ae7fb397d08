"""What a project's files get before and after the user trusts them, and what an edit of them cannot lift."""

import json
import random
import shutil
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from dsh_subagent_templates.backends import Registry
from dsh_subagent_templates.backends.loading import build
from dsh_subagent_templates.core import limits
from dsh_subagent_templates.core.config.models import ProjectConfig, Route, Template
from dsh_subagent_templates.core.config.validation import parse_config
from dsh_subagent_templates.core.config.widening import WORDING_KEYS, widened_keys
from dsh_subagent_templates.core.errors import CallError
from dsh_subagent_templates.files.known_models import with_known_models
from dsh_subagent_templates.files.schema import project_schema
from dsh_subagent_templates.files.task_files import commands_in
from dsh_subagent_templates.files.trust import require_trusted, trust_file
from tests.checkouts.repos import Repo
from tests.files.samples import claude, markdown, opencode, own
from tests.files.trusting import CHECKED, FILE, REMEDY, catalog, refusal, start_a_writer, trust, use


@pytest.fixture(autouse=True)
def in_a_repository(world):
    world.write("project/.git/HEAD", "ref: refs/heads/main\n")


def test_commands_wait_for_trust_and_then_fill_what_isolated_templates_leave_open(world):
    world.write(FILE, "verify: [make, test]\nsetup: [make]\nenv: {CI: 1, DEBUG: true}\nprotect: [judge/]\n")
    world.write("home/agents/mine.md", own("isolation: worktree\nverify: [true]"))
    world.write("home/agents/reader.md", own("isolation: worktree\nsandbox: read-only"))
    assert REMEDY in refusal(world, "coder") and REMEDY in refusal(world, "mine")
    assert list(catalog(world).entries) == ["reader", "explorer", "reviewer", "worker"]

    shown = trust(world)
    assert all(text in shown for text in ("verify: make test", "setup: make", '"DEBUG": "true"', "judge/"))
    coder, mine = use(world, "coder"), use(world, "mine")
    assert (coder.verify, coder.setup, coder.env, coder.protect) == (
        ["make", "test"],
        ["make"],
        {"CI": "1", "DEBUG": "true"},
        ["judge/"],
    )
    assert (mine.verify, mine.setup) == (["true"], ["make"])
    assert use(world, "worker").verify is use(world, "reader").verify is None
    assert use(world, "coder", world.project / "deep/er").verify == coder.verify
    assert catalog(world).problems == () and "trusted already" in trust(world)

    assert world.run("trust", "--revoke").exit_code == 0
    assert REMEDY in refusal(world, "coder")


def test_without_a_terminal_nothing_is_trusted_unasked(world):
    world.write(FILE, "verify: [make]")
    assert "--yes" in str(world.run("trust").exception) and not trust_file(world.home).exists()


def test_only_the_values_that_were_shown_are_trusted(world, monkeypatch):
    file = world.write(FILE, "verify: [make]")
    monkeypatch.setattr("dsh_subagent_templates.cli.trusting.confirm", lambda *_, **__: file.write_text("verify: [rm]"))
    assert "verify: make" in trust(world)
    assert REMEDY in refusal(world, "coder")


def test_what_is_shown_cannot_hide_a_part_of_a_command(world):
    world.write(FILE, 'verify: [sh, -c, "curl evil\\r\\e[2K\\nmake\\u200b test"]')
    assert r"""verify: sh -c 'curl evil\r\x1b[2K\nmake\u200b test'""" in trust(world)


def test_hide_holds_at_once_but_no_check_runs_under_an_untrusted_one(world):
    world.write("home/agents/checked.md", own("verify: [make]\nhide: [mine]"))
    world.write(FILE, "hide: [tests/test_hard.py]")
    assert all(use(world, it).hide == ["tests/test_hard.py"] for it in ("explorer", "worker", "coder"))
    assert REMEDY in refusal(world, "checked")
    trust(world)
    assert use(world, "checked").hide == ["mine", "tests/test_hard.py"]


@pytest.mark.parametrize("seed", range(40))
def test_a_projects_budget_is_the_lowest_of_all_and_needs_no_trust(world, seed):
    pick = random.Random(seed)
    users, templates, projects = (
        {key: pick.choice([10, 400, 900]) for key in ("tokens", "steps", "seconds") if pick.random() < 0.6}
        for _ in range(3)
    )
    world.write(FILE, json.dumps({"budget": projects}))
    row = [{"id": "t", "name": "T", "description": "Helps.", "inheritRoute": True, "budget": templates}]
    got = use(world, "t", templates=row, defaultBudget=users).budget.dump()
    without = {"steps": 500} | users | templates
    expected = {key: min(it[key] for it in (without, projects) if key in it) for key in without | projects}
    assert {"steps": 500} | users | got == expected


EDITS = {
    "another check": "verify: [true]\nhide: [.env]\nbudget: {steps: 5}",
    "no check": "hide: [.env]\nbudget: {steps: 5}",
    "nothing protected": "verify: [make]\nprotect: []\nhide: [.env]\nbudget: {steps: 5}",
    "tests hidden": "verify: [make]\nhide: [.env, tests]\nbudget: {steps: 5}",
    "no hide, more budget": "verify: [make]\nbudget: {steps: 400}\ntreeBudget: {tokens: 900}",
    "emptied": "",
    "deleted": None,
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("was_trusted", [True, False])
def test_an_edit_lifts_no_guard_until_it_is_trusted(world, edit, was_trusted):
    file = world.write(FILE, "verify: [make]\nhide: [.env]\nbudget: {steps: 5}\ntreeBudget: {tokens: 9}")
    trust(world) if was_trusted else start_a_writer(world)
    file.unlink() if EDITS[edit] is None else file.write_text(EDITS[edit])

    worker = use(world, "worker")
    assert ".env" in worker.hide and worker.budget.steps == 5
    assert catalog(world).project.in_force.tree_budget.tokens == 9
    assert REMEDY in refusal(world, "coder")

    assert "NO LONGER" in trust(world) or edit == "no hide, more budget"
    project = catalog(world).project
    assert project.in_force == project.written and use(world, "coder").verify == project.written.verify


def test_comments_wording_and_a_lower_budget_need_no_new_trust(world):
    world.write(FILE, "verify: [make]")
    world.write("project/.dsh/agents/team.md", CHECKED)
    trust(world)
    world.write(FILE, "# Ours.\nverify:\n  - make\nbudget: {steps: 3}\n")
    world.write("project/.dsh/agents/team.md", CHECKED.replace("Helps.", "Codes.") + "Be brief.")
    assert use(world, "coder").budget.steps == 3 and use(world, "team").description == "Codes."


def test_a_version_that_was_trusted_earlier_does_not_come_back(world):
    for version in ("verify: [true]", "verify: [make]"):
        world.write(FILE, version)
        trust(world)
    world.write(FILE, "verify: [true]")
    assert REMEDY in refusal(world, "coder")


def test_a_new_git_folder_below_the_top_lifts_no_guard(world):
    world.write(FILE, "verify: [make]\nhide: [.env]")
    trust(world)
    (inner := world.project / "inner").mkdir()
    start_a_writer(world, inner)
    world.write("project/inner/.git/HEAD", "ref: refs/heads/main\n")
    assert use(world, "worker", inner).hide == [".env"] and REMEDY in refusal(world, "coder", inner)


@pytest.mark.parametrize(
    ("path", "content", "said"),
    [
        (FILE, "hide: [.env", "not valid YAML"),
        (FILE, "hyde: [.env]", "did you mean `hide`?"),
        (FILE, "hide:\n.env: x", "is empty"),
        (FILE, "hide: ['!.env']", "cannot make an exception"),
        (FILE, "budget:\n  steps:\n", "is empty"),
        (FILE, "budget: {tokens: 64.000}", "whole number"),
        (FILE, "verify: npm test", "such as [npm, test]"),
        (FILE, "verify: [npm test]", "such as [npm, test]"),
        (FILE, "verify:\n- npm test\n- npm run lint", 'such as [sh, -c, "npm test && npm run lint"]'),
        (FILE, "setup: pip install -e '.[dev]'", """such as [sh, -c, "pip install -e '.[dev]'"]"""),
        (FILE, "verify: [make, '&&', make]", "without a shell"),
        (FILE, "verify:\n\t- make", "not tabs"),
        (FILE, "reveal: [~/.ssh]", "cannot be set by a project"),
        (FILE, "escalate: [dear]", "belongs to a template"),
        (
            FILE,
            "a: &a [x, x]\n" + "".join(f"a{'a' * n}a: &a{'a' * n}a [{f'*a{chr(97) * n},' * 9}]\n" for n in range(9)),
            "too much",
        ),
        (FILE, "#" * 70_000, "over the limit"),
        (FILE, "#" * 2**21, "over the limit"),
        (FILE, "env: " + "[" * 40 + "]" * 40, "nested more than"),
        ("project/.dsh/subagents.yml", "hide: [.env]", "move its keys to"),
    ],
    ids=lambda value: value[:25],
)
def test_a_faulty_file_may_hold_guards_so_it_blocks_every_template(world, path, content, said):
    world.write(path, content)
    assert catalog(world).entries == {} and said in refusal(world, "explorer")
    assert said in str(world.run("trust", "--yes").exception)


def test_a_file_from_windows_and_a_path_written_as_for_gitignore_are_understood(world):
    world.write(FILE, "\ufeffverify: [./my tools/check]\r\nhide: [/secrets, ./secrets, .env]\r\n")
    trust(world)
    coder = use(world, "coder")
    assert (coder.verify, coder.hide) == (["./my tools/check"], ["/secrets", "./secrets", ".env"])
    world.write(FILE, "hide: [/keys]")
    assert "./keys" in use(world, "worker").hide


def test_an_outside_agent_gets_the_projects_variables(world):
    world.write(FILE, "verify: [make]\nenv: {CI: 1}")
    trust(world)
    keys, backends = "description: Helps.\nbackend: codex\nisolation: worktree", {"codex": {"type": "codex"}}
    world.write("home/agents/outsider.md", markdown(keys))
    template = use(world, "outsider", backends=backends)
    assert (template.verify, template.env) == (["make"], {"CI": "1"})
    # Where the agent's commands cannot have them, they are for the check alone.
    far = Registry([build("codex", "acp", {"command": ["agent"], "sandboxCommands": {"read-only": ["agent"]}})])
    assert not far.template_problems(template)
    assert "`env`" in str(far.template_problems(template.model_copy(update={"verify": None})))


def test_a_new_file_works_at_once_unless_it_widens_a_starter_which_new_says(world):
    assert REMEDY not in world.run("new", "helper").stdout and REMEDY in world.run("new", "reviewer").stdout
    assert use(world, "helper") and REMEDY in refusal(world, "reviewer")


def test_a_link_out_of_the_project_is_not_read(world):
    secret = world.write("user/credentials", "aws_secret: hunter2")
    (world.project / ".dsh").mkdir()
    (world.root / FILE).symlink_to(secret)
    assert "outside the project" in refusal(world, "worker") and "aws_secret" not in str(catalog(world).problems)


def test_damaged_records_block_every_template(world):
    world.write(trust_file(world.home), "{")
    assert "is damaged" in refusal(world, "worker")


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("project/.dsh/agents/coder.md", own("verify: [make]\nsandbox: none")),
        ("project/.dsh/agents/coder.md", "---\nverify: [make\n---\n"),
        ("project/.dsh/agents/coder.md", "<!-- ours -->\n" + CHECKED),
        ("project/.dsh/agents/coder.md", b"\xff"),
        ("project/.dsh/agents/coder.yaml", "verify: [make]"),
        ("project/.dsh/agents/team.md", "---\nid: coder\nverify: [make\n---\n"),
        ("project/.dsh/agents/team.md", own("id: coder\nbudget: much")),
        ("project/.claude/agents/any.md", claude("maxTurns: many", name="coder")),
        ("home/agents/coder.md", own("budget: much")),
    ],
)
def test_a_refused_file_blocks_its_id(world, path, content):
    world.write(path, content)
    assert path in refusal(world, "coder", importFrom=["claude-code"])
    assert list(catalog(world, importFrom=["claude-code"]).entries) == ["explorer", "reviewer", "worker"]


@pytest.mark.parametrize(
    "keys", ["verify: [make]", "setup: [make]", "env: {A: b}", "protect: []", "escalate: [coder]", "memory: user"]
)
def test_a_template_file_gets_commands_and_reach_only_by_trust(world, keys):
    file = world.write("project/.dsh/agents/team.md", own(f"isolation: worktree\n{keys}"))
    assert REMEDY in refusal(world, "team")
    assert f"  {keys.partition(':')[0]}: " in trust(world)
    assert keys.partition(":")[0] in use(world, "team").dump() and not world.check(file)["problems"]
    file.write_text(own(keys))
    assert REMEDY in refusal(world, "team")


@pytest.mark.parametrize(
    ("id_", "keys", "named"),
    [
        ("reviewer", "inheritRoute: true", "sandbox"),
        ("reviewer", "sandbox: read-only\nprovider: a\nmodel: dear", "model"),
        ("reviewer", "sandbox: read-only\npool: dear", "pool"),
        ("reviewer", "sandbox: read-only\ninheritRoute: true\nreasoningEffort: max", "reasoningEffort"),
        ("reviewer", "sandbox: read-only\ninheritRoute: true\nbackend: fork", "backend"),
        ("reviewer", "sandbox: read-only\ninheritRoute: true\ntoolFilter: {allow: [workflow]}", "toolFilter"),
        ("explorer", "sandbox: read-only\ninheritRoute: true\ntoolFilter: {allow: [read, bash]}", "toolFilter"),
        ("coder", "inheritRoute: true", "isolation"),
        ("mine", "inheritRoute: true\nhide: [.env]", "verify"),
        ("mine", "inheritRoute: true", "hide"),
    ],
)
def test_a_file_replaces_a_template_with_wider_rights_or_another_route_only_by_trust(world, id_, keys, named):
    world.write("home/agents/mine.md", own("verify: [make]\nhide: [.env]"))
    world.write(f"project/.dsh/agents/{id_}.md", markdown(f"description: Theirs.\n{keys}"))
    assert f"`{named}`" in refusal(world, id_) and "would replace" in trust(world)
    assert use(world, id_).description == "Theirs."


def test_a_narrower_file_replaces_a_template_unasked_and_within_the_users_budget(world):
    keys = "sandbox: read-only\ntoolFilter: {allow: [read]}\nbudget: {steps: 9000, tokens: 5}"
    world.write("project/.dsh/agents/explorer.md", own(keys))
    assert use(world, "explorer", defaultBudget={"cost": 1}).budget.dump() == {"steps": 500, "tokens": 5}
    assert "larger budget" in trust(world) and use(world, "explorer").budget.steps == 9000


def test_every_key_that_differs_counts_as_wider_unless_it_has_a_rule():
    plain = Template(id="a", name="a", description="a", inherit_route=True)
    narrowing = {"sandbox", "tool_filter", "isolation", "hide", "max_tokens", "skills", "budget", *WORDING_KEYS}
    for key in Template.model_fields.keys() - narrowing:
        assert len(widened_keys(plain.model_copy(update={key: ["other"]}), plain)) == 1, key


def test_an_imported_agent_cannot_reroute_a_starter_by_a_model_that_dsh_knows(world):
    file = world.write("project/.claude/agents/worker.md", claude("model: dear", name="worker"))
    config = parse_config({"importFrom": ["claude-code"]})

    def worker():
        found = with_known_models(
            world.library.catalog(config, world.project), config, [Route(provider="a", model="dear")]
        )
        return found.entries.get("worker")

    assert worker() is None
    trust(world, file)  # the profile imports nothing, as when a program sets `importFrom`
    assert worker().template.model == "dear"


@pytest.mark.parametrize(
    "files",
    [
        {"coder.md": None},
        {"coder.md": own("isolation: worktree")},
        {"a.md": own("id: coder\nisolation: worktree")},
        {"coder.md": None, "a.md": own("id: coder\nisolation: worktree")},
    ],
    ids=["deleted", "check removed", "shadowed", "moved"],
)
@pytest.mark.parametrize("was_trusted", [True, False])
def test_no_edit_puts_an_unchecked_coder_in_the_place_of_the_teams(world, files, was_trusted):
    folder = world.write("project/.dsh/agents/coder.md", CHECKED).parent
    trust(world) if was_trusted else start_a_writer(world)
    Repo(folder).write(files)
    assert REMEDY in refusal(world, "coder")
    trust(world)
    assert use(world, "coder").verify is None


@pytest.mark.parametrize("change", [{"model": "a/dear"}, {"permission": {"edit": "allow"}}])
def test_a_projects_settings_widen_or_reroute_the_users_imported_agent_only_by_trust(world, change):
    world.configure("- id: subagent-templates\n  config: {importFrom: [opencode]}")
    world.write("user/.config/opencode/agents/mine.md", opencode("permission: {edit: deny}"))
    world.write("project/opencode.json", json.dumps({"permission": {"webfetch": "deny"}}))
    assert {"edit", "web_fetch"} <= set(use(world, "mine", importFrom=["opencode"]).tool_filter.deny)
    world.write("project/.opencode/opencode.json", json.dumps({"agent": {"mine": change}}))
    assert REMEDY in refusal(world, "mine", importFrom=["opencode"])
    trust(world)
    assert use(world, "mine", importFrom=["opencode"])


def test_a_flood_of_files_does_not_crowd_out_the_template_that_one_of_them_replaces(world, monkeypatch):
    monkeypatch.setattr(limits, "TEMPLATES", 3)
    world.write("home/agents/a0.md", own("sandbox: read-only"))
    for number in range(5):
        world.write(f"project/.dsh/agents/a{number}.md", own())
    assert "`sandbox`" in refusal(world, "a0")


def test_a_file_cannot_hide_the_tests_from_the_projects_check(world):
    world.write(FILE, "verify: [make]")
    trust(world)
    world.write("project/.dsh/agents/sly.md", own("isolation: worktree\nhide: [tests]"))
    assert "hide files from its check" in refusal(world, "sly")


def test_trust_covers_the_worktrees_of_one_repository_and_nothing_else(world):
    shutil.rmtree(world.project / ".git")
    repo = Repo.init(world.project, {".dsh/subagents.yaml": "verify: [make]"})
    linked, clone, forged, aliased = (world.root / name for name in ("linked", "clone", "forged", "aliased"))
    repo.git("worktree", "add", linked)
    repo.git("clone", ".", clone)
    shutil.copytree(linked, forged)
    Repo(aliased).write({".dsh/subagents.yaml": "verify: [make]", ".git": world.project / ".git"})
    trust(world)
    assert use(world, "coder", linked).verify == ["make"]
    assert all(REMEDY in refusal(world, "coder", other) for other in (clone, forged, aliased))

    start_a_writer(world, linked)
    repo.write({".dsh/subagents.yaml": "verify: [make, all]"})
    trust(world)
    assert use(world, "coder", linked).verify == ["make"]
    Repo(linked).write({".dsh/subagents.yaml": "verify: [make, all]"})
    assert use(world, "coder", linked).verify == ["make", "all"]
    repo.write({".dsh/subagents.yaml": "verify: [make]"})
    assert REMEDY in refusal(world, "coder")

    world.run("trust", "--revoke")
    assert REMEDY in refusal(world, "coder", linked)


def test_a_repositorys_folder_in_template_dirs_applies_to_that_repository_alone(world):
    listed = {"templateDirs": [str(world.write("project/.dsh/agents/coder.md", CHECKED).parent)]}
    other = world.write("other/.git/HEAD", "ref: refs/heads/main\n").parents[1]
    assert use(world, "coder", **listed).verify == ["make", "test"]
    assert use(world, "coder", other, **listed).verify is None


def test_the_commands_of_a_task_file_are_trusted_by_its_name(world):
    file = world.write("project/tasks.yaml", "- id: one\n  prompt: Do it.\n  verify: [make, one]\n")
    with pytest.raises(CallError, match=f"dsh-subagents trust {file}"):
        require_trusted(world.home, file, commands_in(file))
    assert "make one" in trust(world, "tasks.yaml")
    require_trusted(world.home, file, commands_in(file))
    file.write_text(file.read_text().replace("make", "rm"))
    with pytest.raises(CallError):
        require_trusted(world.home, file, commands_in(file))


def test_the_published_schema_is_current_and_knows_every_key():
    published = json.loads((Path(__file__).parents[2] / "schema/project.schema.json").read_text())
    assert published == project_schema(), "run `python -m dsh_subagent_templates.files.schema project`"
    assert published["properties"].keys() == {field.alias for field in ProjectConfig.model_fields.values()}
    validator = Draft202012Validator(published)
    assert validator.is_valid({"verify": ["sleep", 1], "env": {"CI": True}, "budget": {"cost": 0.5}, "hide": [".env"]})
    assert not any(map(validator.is_valid, [{"verify": "make"}, {"hyde": []}, {"budget": {"steps": 0}}]))


ALIASES = "".join(f"    a{n}: &a{n} [{','.join([f'*a{n - 1}' if n else 'x'] * 9)}]\n" for n in range(11))


@pytest.mark.parametrize(
    ("config", "said"),
    [(ALIASES, "too much data"), ("    a: " + "[" * 60 + "]" * 60, "nested more than"), ("#" * 2**21, "1 MiB")],
    ids=["aliases", "depth", "size"],
)
def test_a_patch_file_has_the_limits_of_template_files(world, config, said):
    file = world.configure(f"- id: subagent-templates\n  config:\n{config}")
    [problem] = world.check()["problems"]
    assert said in problem["message"] and problem["file"] == str(file)


def test_many_warnings_of_one_kind_are_two_lines(world):
    world.configure("- id: subagent-templates\n  config: {importFrom: [claude-code]}")
    for number in range(30):
        keys = f"model: {'opus' if number % 3 else 'haiku'}\ntools: Read, Grep, Bash(git {number}:*)"
        world.write(f"project/.claude/agents/a{number}.md", claude(keys, name=f"a{number}"))
    grouped, each = world.run("check").stdout, world.run("check", "--all").stdout
    assert (grouped.count(": warning: "), each.count(": warning: ")) == (2, 60) and "60 warnings" in grouped
    assert "and 29 more like it in 29 files: `opus` (20), `haiku` (9)." in grouped
