"""The longer errands of the settings page: files, pools, backends, equipment and a trial."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dsh_subagent_templates.testing import Reply
from tests.browser.axe import violations
from tests.browser.settings_page import STARTERS, SettingsPage, expect_problem, field, templates, unfold
from tests.browser.web import MARKUP, ROWS, delegate, press, tab_to, template, use

pytestmark = pytest.mark.slow

ACP_AGENT = Path(__file__).parents[1] / "backends" / "plain_acp_agent.py"
TASK = "what you can help with"


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(rows=ROWS, env={"ANTHROPIC_API_KEY": "dummy"})


@pytest.fixture
def settings(app):
    return SettingsPage(app)


def try_out(settings, name, button="Try"):
    press(settings.card(name), button)
    return settings.card(name).get_by_role("group", name="Trial")


@pytest.mark.sampled
def test_agents_of_another_tool_are_imported_searched_and_mended_by_cause(app, settings, tmp_path):
    folder = tmp_path / ".claude" / "agents"
    folder.mkdir(parents=True)
    for number in range(202):
        model = "opus" if number < 168 else "inherit"
        text = f"---\nname: expert-{number}\ndescription: Knows topic{number}x.\nmodel: {model}\n---\nYou are {number}."
        (folder / f"{number}.md").write_text(text)
    (folder / "broken.md").write_text("---\nname: [broken\n")
    app.host.wait_for_turns(app.start("In a project", cwd=tmp_path))
    settings.begin(templates("own"), "Own")
    expect(settings.root.get_by_role("tabpanel")).to_contain_text("203 agent files of Claude Code are not imported")
    press(settings.root, "Import from Claude Code")
    expect(field(settings.root, "Claude Code")).to_be_checked()
    settings.save()

    files = settings.root.get_by_role("region", name="Templates from files")
    rows = files.get_by_role("list", name="Files").get_by_role("listitem")
    expect(files).to_contain_text("1–10 of 203")
    expect(rows.first).to_contain_text(re.compile("broken.md.*Not loaded"))
    alias = files.get_by_role("listitem").filter(has_text="has no alias")
    press(alias, "168 files")
    expect(files).to_contain_text("1–10 of 168")
    field(files, "Search by name, description or path").fill("TOPIC77x knows")
    expect(rows).to_have_count(1)
    expect(settings.open("expert-77")).to_contain_text(re.compile(r"77\.md.*Line 4.*opus.*You are 77\."))
    assert rows.locator("input, textarea, select").count() == 0 and not violations(app.page, ".sat-settings")

    press(alias.first, "Add the alias")
    field(settings.card("opus"), "Provider").select_option("b")
    field(settings.card("opus"), "Model").select_option("y")
    settings.save()
    expect(alias).to_have_count(0)
    app.start("Use an expert", delegate("asked", "Explain", "expert-77"), cwd=tmp_path)
    request = app.request_with("Explain")
    assert (request.provider, request.model) == ("b", "y") and "You are 77." in request.system


@pytest.mark.sampled
def test_a_pool_is_added_renamed_kept_while_used_and_its_bar_is_lifted(app, settings):
    settings.begin(templates("pooled"), "Pooled")
    models = settings.tab("Models")
    press(models.get_by_role("region", name="Pools"), "Add")
    pool = settings.open("new")
    field(pool, "Provider").select_option("a")
    press(models.get_by_role("region", name="Prices"), "Add")
    app.page.keyboard.type("a/x\n")
    field(settings.card("a/x"), "Input").fill("1000")
    field(settings.card("a/x"), "Output").fill("1000")
    settings.tab("Templates")
    settings.open("Pooled").get_by_role("radio", name="From a pool").check()
    app.plans[TASK] = [Reply(MARKUP, input_tokens=900, output_tokens=100)]
    trial = try_out(settings, "Pooled", "Save and try")
    expect(trial).to_contain_text(f"{MARKUP}a/x · 1,000 tokens · $1.00")
    app.plans[TASK] = [Reply("Out of credits", status=402)]
    press(trial, "Send")
    expect(trial.get_by_role("alert")).to_contain_text("Out of credits")

    settings.tab("Models")
    expect(pool).to_contain_text(re.compile(r"a is skipped until .*\d:\d\d"))
    press(pool, "Remove")
    expect(pool.get_by_role("alert")).to_contain_text("in use, so it stays. Change these first: Pooled")
    field(pool, "Name").fill("cheap")
    settings.save()
    assert settings.saved["templates"] == [template("pooled", pool="cheap")] and list(settings.saved["pools"]) == [
        "cheap"
    ]
    press(pool, "Reset")
    expect(pool).not_to_contain_text("skipped")

    (file := app.host.home / "agents" / "filed.md").parent.mkdir(exist_ok=True)
    file.write_text("---\nname: Filed\ndescription: Filed.\npool: cheap\n---\n")
    expect_problem(pool, "Name", "Used by Pooled, filed.md")
    field(pool, "Name").fill("dear")
    press(settings.footer, "Save")
    expect(models.get_by_role("alert").first).to_contain_text("cheap is still used by filed.md")
    file.unlink()
    settings.drop_draft()
    app.start("After the reset", delegate("drawn", "Draw", "pooled"))
    assert app.request_with("Draw").provider == "a"


@pytest.mark.sampled
def test_backends_are_added_and_checked_and_offer_only_what_they_take(app, settings):
    settings.begin({"templates": [template("far", maxTokens=100)]}, "Far")
    backends = settings.tab("Backends").get_by_role("region", name="Backends")
    for label, name in [("Claude Code", "claude-code"), ("Codex", "codex")]:
        press(backends, label)
        expect(settings.card(name).get_by_role("status").first).to_have_text("InstalledNot signed in")
    field(settings.card("claude-code"), "Variables to pass on").fill("ANTHROPIC_API_KEY")
    press(backends, "ACP agent")
    expect(settings.card("claude-code").get_by_role("status").first).to_have_text("InstalledSigned in")
    field(settings.card("agent"), "Command").fill("no-such-agent --acp")
    expect(settings.card("agent")).to_contain_text("no-such-agent was not found")
    field(settings.card("agent"), "Command").fill(f'"{sys.executable}" "{ACP_AGENT}"')
    expect(settings.card("agent").get_by_role("status").first).to_have_text("Installed")

    settings.tab("Templates")
    far = settings.open("Far")
    field(far, "Backend").select_option("agent")
    press(settings.footer, "1 problem to fix")
    expect_problem(far, "Tokens per reply", "^the backend agent cannot take this")
    press(far, "Remove it")
    unfold(far, "Budget")
    expect(field(far, "Steps")).to_be_visible()
    for label in ("Tokens per reply", "Preset", "Denied tools", "Provider", "Cost (USD)"):
        expect(field(far, label)).to_have_count(0)
    expect(try_out(settings, "Far", "Save and try")).to_contain_text(json.dumps(str(app.host.workspace))[:5])
    assert settings.saved["templates"] == [template("far", backend="agent")]
    assert settings.saved["backends"]["agent"] == {"type": "acp", "command": [sys.executable, str(ACP_AGENT)]}


PROJECT = """\
verify: [sh, -c, make test]
env: {CI: "1", API_KEY: hunter2}
hide: [secrets/]
budget: {steps: 40}
"""


@pytest.mark.sampled
def test_a_project_shows_its_settings_its_trust_and_what_is_wrong_with_its_files(app, settings, tmp_path):
    subprocess.run(["git", "init", "-q", project := tmp_path / "shop"], check=True)
    (agents := project / ".claude" / "agents").mkdir(parents=True)
    for number in range(10):
        (agents / f"team{number}").mkdir()
        (agents / f"team{number}" / "README.md").write_text("# Our agents")
    (agents / "mute.md").write_text("---\nname: mute\n---\nSays nothing.")
    (agents / "tester.md").write_text("---\nname: tester\ndescription: Tests.\n---\nYou test.")
    (file := project / ".dsh" / "subagents.yaml").parent.mkdir()
    file.write_text(PROJECT)
    (other := tmp_path / "other").mkdir()
    for folder in (other, project):
        app.host.wait_for_turns(app.start(f"In {folder.name}", cwd=folder))
    settings.begin({"importFrom": ["claude-code"]}, *STARTERS)

    files = settings.tab("Files").get_by_role("region", name="Templates from files")
    expect(files.get_by_role("listitem").first).to_contain_text("agents/mute.md: description: is required")
    rows = files.get_by_role("list", name="Files").get_by_role("listitem")
    expect(rows).to_contain_text(["Not loaded · description: is required", "tester", "team0/README.mdnot an agent"])
    expect(rows.nth(1)).to_contain_text("tester")

    own = settings.root.get_by_role("region", name="The project’s own settings")
    expect(own).to_contain_text(re.compile(r"subagents\.yamlNot trusted.*cannot be used here: coder", re.S))
    shown = ['sh -c "make test"', "CI: 1 API_KEY: •••", "secrets/", "Steps: 40"]
    expect(own.get_by_role("definition")).to_have_text(shown)
    assert not violations(app.page, ".sat-settings")
    settings.photograph("project")
    expect(own.locator("option").first).to_have_text(f"{tmp_path.name}/shop")
    tab_to(app.page, own.get_by_role("combobox"))
    for key, count in [("ArrowDown", 0), ("ArrowUp", len(shown))]:
        for each in ("Space", key, "Enter"):
            app.page.keyboard.press(each)
        expect(own.get_by_role("definition")).to_have_count(count)

    command = own.locator("code", has_text="dsh-subagents trust").inner_text().split()[1:]
    trust = [sys.executable, "-m", "dsh_subagent_templates", *command, "--yes"]
    subprocess.run(trust, cwd=project, env=app.host.env, check=True)
    expect(own.locator(".sat-tag")).to_have_text("Trusted")
    file.write_text(f"{PROJECT}verfy: [make]\n")
    expect(own).to_contain_text(re.compile("no template can be used.*Line 5 · verfy"))
    file.write_text(PROJECT)


@pytest.mark.sampled
def test_the_keys_for_checks_are_set_and_escalate_follows_a_renaming(app, settings):
    isolated = [template(id, isolation="worktree") for id in ("fast", "strong", "s")]
    settings.begin({"templates": isolated}, "Fast", "Strong", "S")
    fast, keyboard = settings.open("Fast"), app.page.keyboard

    def type_into(control, text):
        tab_to(app.page, control)
        keyboard.type(text)

    type_into(field(fast, "Hidden files"), "secrets/\n")
    use(fast, "Checks on the result")
    use(variables := fast.get_by_role("group", name="Variables"), "Add")
    keyboard.type("CI\n")
    type_into(field(variables, "Value"), "yes")
    type_into(field(fast, "Set-up command"), "make deps")
    tab_to(app.page, fast.get_by_role("radio", name="The usual ones"))
    keyboard.press("ArrowRight")
    takers = field(fast, "Templates that take over")
    assert takers.evaluate("it => [...it.list.options].map(({ value }) => value)") == ["strong", "s"]
    type_into(takers, "strong\ns\n")
    settings.save()

    field(strong := settings.open("Strong"), "ID").clear()
    keyboard.type("smart")  # on its way it is the id of the third template
    settings.save()
    keys = {"hide": ["secrets/"], "setup": ["make", "deps"], "env": {"CI": "yes"}, "protect": []}
    assert settings.saved["templates"][0] == {**isolated[0], **keys, "escalate": ["smart", "s"]}
    assert not violations(app.page, ".sat-settings")
    settings.photograph("keys", field(fast, "Check command"))
    press(strong, "Remove")
    expect(settings.root.get_by_role("alert").first).to_contain_text("smart is still used by Fast")


@pytest.mark.sampled
def test_budgets_checks_and_equipment_are_saved_and_used(app, settings):
    settings.begin(templates("able"), "Able")
    press(settings.tab("Backends").get_by_role("region", name="MCP servers"), "Add")
    app.page.keyboard.type("docs\n")
    field(settings.card("docs"), "URL").fill(url := f"{app.host.model.url}/mcp")
    field(settings.card("docs"), "Token variable").fill("DOCS_TOKEN")
    field(settings.tab("Limits").get_by_role("group", name="Budget for a whole tree"), "Cost (USD)").fill("2.5")

    settings.tab("Templates")
    able = settings.open("Able")
    for fold in ("Budget", "Skills", "Checks"):
        unfold(able, fold)
    field(able, "Isolation").select_option("worktree")
    field(able, "Seconds").press_sequentially("90.50")
    field(able, "Check command").fill("sh -c 'echo not yet; exit 1'")
    able.get_by_role("radiogroup", name="Skills").get_by_role("radio", name="Only those listed").check()
    field(able, "docs").check()
    field(able, "Memory").select_option("user")
    settings.save()
    verify = ["sh", "-c", "echo not yet; exit 1"]
    keys = {
        "isolation": "worktree",
        "budget": {"seconds": 90.5},
        "skills": [],
        "mcpServers": ["docs"],
        "memory": "user",
    }
    assert settings.saved == {
        "templates": [template("able", verify=verify, **keys)],
        "mcpServers": {"docs": {"url": url, "tokenEnv": "DOCS_TOKEN"}},
        "treeBudget": {"cost": 2.5},
    }

    field(able, "Isolation").select_option("")
    field(able, "docs").uncheck()
    settings.save()
    app.start("Be checked", delegate("checked", "Work", "able"))
    assert app.request_with("not yet").prompt.count("Work") == 1
