"""The settings page loses nothing, on the real host and the real profile patch."""

import json
import re

import pytest
from playwright.sync_api import expect

from dsh_subagent_templates.core.config.catalog import starter_entries
from dsh_subagent_templates.core.config.models import Config
from tests.browser.axe import violations
from tests.browser.conftest import ONLINE, TIMEOUT_MS
from tests.browser.settings_page import STARTERS, SettingsPage, expect_problem, field, templates, unfold
from tests.browser.web import ROWS, App, delegate, press, template

pytestmark = pytest.mark.slow

BY_HAND = """\
# Our helpers.
- id: subagent-templates
  config:
    maxActiveSubagents: !!js 1 + 2   # computed
    backends:
      far: {type: acp, command: [agent, --token, hunter2-flag], env: {API: hunter2-env}}
    templates:
      # The careful one.
      - id: one
        name: One
        description: !!js "'Made by ' + 'DSH.'"
        inheritRoute: true
        toolFilter: &safe {allow: [read, grep]}
        persona: |   # keep it short
          Be brief.

      - {id: two, name: Two, description: Second., inheritRoute: true, toolFilter: *safe}
""".replace("\n", "\r\n")
LONG = "Read every file with care. " * 20


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(rows=ROWS)


@pytest.fixture
def settings(app):
    return SettingsPage(app)


def second_tab(app, browser):
    page = browser.new_page(locale="en-US")
    page.set_default_timeout(TIMEOUT_MS)
    page.add_init_script(ONLINE)
    page.goto(app.host.url, timeout=3 * TIMEOUT_MS)
    other = SettingsPage(App(app.host, page, app.plans))
    other.app.open_settings()
    return other


@pytest.mark.sampled
def test_a_save_changes_only_what_was_edited_and_the_next_delegation_uses_it(app, settings):
    settings.begin(BY_HAND, "One", "Two")
    before, sidecar = settings.text, app.host.sidecar_pid
    one = settings.open("One")
    expect(field(one, "Description")).to_have_value("!!js 'Made by ' + 'DSH.'")
    field(one, "Persona").fill("Speak in {{verse}}.\nAlways.\n")
    one.get_by_role("radio", name="All", exact=True).check()
    one.get_by_role("radio", name="Only those listed").check()
    one.get_by_role("radio", name="Fixed model").check()
    field(one, "Provider").select_option("b")
    field(one, "Model").select_option("y")
    one.get_by_role("radio", name="Parent’s model").check()
    one.get_by_role("radio", name="Fixed model").check()

    settings.tab("Backends")
    far = settings.open("far")
    unfold(far, "More options")
    expect(far.get_by_role("group", name="API")).to_contain_text("not shown")
    field(far, "Command").fill("agent --api-key=typed-by-hand")
    expect_problem(far, "Command", "looks like a secret")
    kept = app.page.evaluate("JSON.stringify(sessionStorage)")
    assert "verse" in kept and "typed-by-hand" not in kept and "hunter2" not in kept + app.page.content()
    press(settings.footer, "Undo")
    field(far, "Name").first.fill("near")

    settings.tab("Templates")
    field(one, "Denied tools").press_sequentially("grep")
    settings.save()  # with the name still being typed
    expect(settings.footer.get_by_role("button", name="Save")).to_be_focused()
    expected = before
    for old, new in {
        "far:": "near:",
        "        inheritRoute: true\r\n": "",
        "&safe {allow: [read, grep]}": "{allow: [read, grep], deny: [grep]}",
        "*safe": "&safe {allow: [read, grep]}",
        "Be brief.": "Speak in {{verse}}.\r\n          Always.\r\n        provider: b\r\n        model: y",
    }.items():
        expected = expected.replace(old, new)
    assert settings.text == expected

    app.start("Use it", delegate("bard", "Sing", "one"))
    request = app.request_with("Sing")
    assert (request.provider, request.model, set(request.tools)) == ("b", "y", {"read", "ask_parent"})
    assert "Speak in {{verse}}." in request.system and app.host.sidecar_pid == sidecar


@pytest.mark.sampled
def test_a_starter_is_written_only_when_changed_and_can_be_restored(app, settings):
    own = app.host.home / "agents" / "reviewer.md"
    own.parent.mkdir(exist_ok=True)
    own.write_text("---\nname: Mine\ndescription: Mine.\ninheritRoute: true\n---\nI am the user's reviewer.")
    try:
        settings.begin(None, *STARTERS)
        expect(settings.card("Reviewer")).to_contain_text(f"Replaced by {own}")
        field(settings.open("Worker"), "Description").press_sequentially("Hard. ")
        press(settings.root, "Add template")
        poet = settings.open("New template")
        settings.expect_in_sight(field(poet, "Name"))
        app.page.keyboard.type("Poet")
        field(poet, "Description").fill("Rhymes.")
        settings.save()
        assert [it["id"] for it in settings.saved["templates"]] == ["worker", "poet"]
        assert settings.saved["starters"] is True and "Hard. " in settings.saved["templates"][0]["description"]
        app.start("Review", delegate("critic", "Look", "reviewer"))
        assert "I am the user's reviewer." in app.request_with("Look").system
    finally:
        own.unlink()

    app.open_settings()
    press(settings.card("Worker"), "Restore the starter")
    expect(settings.card("Worker")).not_to_contain_text("Hard.")
    press(settings.footer, "Undo")
    limits = settings.tab("Limits")
    field(limits, "Working at once").fill("9")
    press(limits, "Restore defaults")
    expect(limits.get_by_role("alertdialog")).to_contain_text("starters: Worker")
    press(limits, "Restore")
    settings.save()
    assert list(settings.saved) == ["starters", "templates"]
    assert [it["name"] for it in settings.saved["templates"]] == ["Poet"]


@pytest.mark.sampled
def test_a_draft_survives_a_double_click_a_reload_and_going_back(app, settings):
    settings.begin(templates("one", "two", "three", importFrom=["codex"]), "One", "Two", "Three")
    settings.card("One").get_by_role("button", name="Remove").dblclick()
    settings.expect_templates("Two", "Three")
    expect(settings.status).to_have_text("Removed One")
    press(settings.footer, "Undo")
    press(settings.card("Two"), "Duplicate")
    settings.card("One").get_by_role("button", name="Move down").press("Enter")
    app.page.keyboard.press("Enter")
    press(settings.tab("Limits"), "Restore defaults")

    asked = []
    app.page.once("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    app.page.goto("about:blank")
    app.page.go_back()
    app.open_settings()
    expect(settings.status).to_have_text("Your unsaved changes were kept")
    settings.expect_templates("Two", "Two copy", "One", "Three", *STARTERS)
    settings.save()
    assert asked == ["beforeunload"] and settings.saved["importFrom"] == ["codex"]
    assert [it["id"] for it in settings.saved["templates"]] == ["two", "two-copy", "one", "three"]


@pytest.mark.sampled
def test_two_tabs_merge_by_template_and_key_and_only_a_true_clash_is_asked(app, settings, browser):
    settings.begin(templates("one", "two", "three"), "One", "Two", "Three")
    other = second_tab(app, browser)

    mine = settings.open("Two")
    field(mine, "Persona").fill("Mine.")
    press(other.card("One"), "Remove")
    field(other.open("Two"), "Name").fill("Second")
    press(other.card("Three"), "Duplicate")
    other.save()
    settings.expect_templates("Second", "Three", "Three copy")
    expect(field(mine, "ID")).to_have_value("two")
    expect(field(mine, "Persona")).to_be_focused()

    field(mine, "Description").fill("Also mine.")
    field(other.open("Second"), "Persona").fill("Theirs.")
    field(other.open("Second"), "Description").fill("Also theirs.")
    other.save()
    other.page.close()
    press(settings.footer, "Save")
    expect(settings.footer.get_by_role("group")).to_have_count(2)
    assert settings.saved["templates"][0]["persona"] == "Theirs." and not violations(app.page, ".sat-settings")
    press(settings.footer.get_by_role("group", name="Templates › Second › Persona"), "Keep mine")
    press(settings.footer.get_by_role("group", name="Templates › Second › Description"), "Use theirs")
    expect(field(mine, "Description")).to_have_value("Also theirs.")
    settings.save()
    two, *rest = settings.saved["templates"]
    assert two == template("two", name="Second", persona="Mine.", description="Also theirs.")
    assert [it["id"] for it in rest] == ["three", "three-copy"]


COMMENTED = """\
- id: subagent-templates
  config:
    starters: true
    mcpServers:   # servers
      db: {command: [sh]}   # the only server
    templates:   # templates
      - id: worker   # a starter
        # Ours is stricter.
        name: Worker
        description: Strict.
        inheritRoute: true
      - id: one   # its id
        name: One   # its name
        description: First.
        inheritRoute: true
"""


def test_no_save_deletes_a_comment(app, settings):
    settings.begin(COMMENTED, "One", *STARTERS)
    one = settings.open("One")
    for label, text in [("Name", "Two"), ("ID", "two"), ("Description", "Second.")]:
        field(one, label).fill(text)
    settings.save()
    assert "- id: two   # its id\n        name: Two   # its name\n" in settings.text
    press(settings.card("Worker"), "Restore the starter")
    press(one, "Remove")
    settings.tab("Backends")
    press(settings.card("db"), "Remove")
    settings.save()
    assert settings.saved == {"starters": True}
    assert re.findall("#.*", settings.text) == re.findall("#.*", COMMENTED)


def test_a_draft_drops_nothing_that_was_saved_meanwhile_and_no_pool_goes_while_in_use(app, settings, tmp_path):
    pools = {name: {"routes": [{"provider": "a", "model": "x"}]} for name in ("filed", "spare")}
    (file := tmp_path / "older" / ".dsh" / "agents" / "user.md").parent.mkdir(parents=True)
    file.write_text("---\nname: User\ndescription: Uses a pool.\npool: filed\n---\n")
    for project in ("older", "newer"):
        (tmp_path / project).mkdir(exist_ok=True)
        app.host.wait_for_turns(app.start(f"In {project}", cwd=tmp_path / project))
    settings.begin({"pools": pools}, *STARTERS)
    explorer = settings.open("Explorer")
    unfold(explorer, "Budget")
    field(explorer, "Steps").fill("7")
    field(explorer, "Persona").fill(f"{LONG} Be kind.")
    press(settings.root, "Add template")
    added = settings.open("New template")
    field(added, "Description").fill("Mine.")
    added.get_by_role("radio", name="From a pool").check()
    field(added, "Pool").select_option("spare")

    changed = {**starter_entries(Config())[0].template.dump(), "persona": f"{LONG} Be curt."}
    del changed["toolFilter"]
    theirs = template("new-template", name="Theirs")
    app.host.set_config({"starters": True, "templates": [changed, theirs], "pools": {"filed": pools["filed"]}})
    clash = settings.footer.get_by_role("group", name="Templates › Explorer › Persona")
    expect(clash.locator("mark")).to_have_text(["kind", "curt"])
    assert not violations(app.page, ".sat-settings")
    settings.photograph("clash")
    press(clash, "Use theirs")
    expect(field(explorer, "Persona")).to_have_value(f"{LONG} Be curt.")
    press(settings.footer, "Undo")
    expect(field(explorer, "Persona")).to_have_value(f"{LONG} Be kind.")
    clash.get_by_role("button", name="Keep mine").press("Enter")

    expect_problem(added, "ID", "“Theirs” has this ID too")
    field(added, "Name").fill("Poète 2")
    expect(field(added, "ID")).to_have_value("poete-2")
    expect_problem(added, "Pool", "no pool spare")
    added.get_by_role("radio", name="Parent’s model").check()
    settings.save()
    mine = template("poete-2", name="Poète 2", description="Mine.")
    both = {**changed, "persona": f"{LONG} Be kind.", "budget": {"steps": 7}}
    assert sorted(settings.saved["templates"], key=lambda it: it["id"]) == [both, theirs, mine]

    models = settings.tab("Models")
    press(settings.card("filed"), "Remove")
    press(settings.footer, "Save")
    expect(models.get_by_role("alert").first).to_contain_text(f"filed is still used by {file}")
    assert "filed" in settings.saved["pools"]


def test_steps_on_a_starter_change_nothing_else(app, settings):
    settings.begin(None, *STARTERS)
    for name in ("Explorer", "Coder"):
        unfold(card := settings.open(name), "Budget")
        field(card, "Steps").fill("7")
    settings.save()
    assert [it["budget"] for it in settings.saved["templates"]] == [{"steps": 7}] * 2
    app.start("Outside Git", delegate("scout", "Look around", "explorer"), preset="minimal")
    assert "bash" in app.request_with("Look around").tools
    offered = json.dumps(app.request_with("Outside Git").body["tools"])
    assert "explorer" in offered and "coder" not in offered


def test_what_would_fail_is_named_at_its_field_and_the_count_leads_there(app, settings):
    pools = {"cheap": {"routes": [{"provider": "a", "model": "x"}]}}
    (skill := app.host.home / "skills" / "release" / "SKILL.md").parent.mkdir(parents=True)
    skill.write_text("---\nname: release\ndescription: Makes a release.\n---\nTag it.")
    listed = [template("one", provider="deepseek-oficial", model="m"), template("two", pool="cheap")]
    settings.begin({"templates": listed, "pools": pools}, "One", "Two")
    one, two = settings.open("One"), settings.open("Two")
    press(one, "Use deepseek-official")
    field(one, "Provider").select_option("a")
    field(one, "Model").select_option(label="Other…")
    app.page.keyboard.insert_text("-large")
    expect_problem(one, "Model", "does not list the model")
    field(two, "Reasoning effort").select_option("high")
    expect_problem(two, "Reasoning effort", "a/x takes no reasoning effort")
    field(two, "Reasoning effort").select_option("")

    for fold in ("Budget", "Skills"):
        unfold(two, fold)
    field(two, "Cost (USD)").fill("1")
    expect_problem(two, "Cost (USD)", "a/x has no known price")
    two.get_by_role("radiogroup", name="Skills").get_by_role("radio", name="Only those listed").check()
    field(two, "Skills").press_sequentially("relase\n")
    expect_problem(two, "Skills", "no skill relase: did you mean release")
    unfold(limits := settings.tab("Limits"), "More options")
    field(limits, "Tool name").fill("bash")
    expect_problem(limits, "Tool name", "is the name of another tool")
    press(settings.footer, "Undo")
    settings.tab("Templates")

    field(one, "ID").fill("two")
    expect_problem(one, "ID", "“Two” has this ID too")
    expect_problem(two, "ID", "“One” has this ID too")
    field(one, "ID").fill("one")
    unfold(two, "Checks")
    field(two, "Output schema").fill('{\n  "type": "object",\n}')
    expect_problem(two, "Output schema", r"line \d, column \d")
    field(two, "Output schema").fill('{"$ref": "#/$defs/none"}')
    expect_problem(two, "Output schema", "leads nowhere")

    two.get_by_role("button").first.click()
    settings.tab("Limits")
    press(settings.footer, "1 problem to fix")
    settings.expect_in_sight(field(two, "Output schema"))
    settings.tab("Models")
    press(settings.footer, "Save")
    settings.expect_in_sight(field(two, "Output schema"))
    assert settings.saved["templates"] == listed


def test_a_bad_hand_edit_is_shown_and_a_broken_file_is_never_written(app, settings):
    settings.begin({"templates": [template("typo", background=True), 7]}, "Typo", "No name")
    expect(settings.root.get_by_role("alert").first).to_contain_text("the last good one is still in use")
    press(settings.card("No name"), "Remove")
    press(settings.open("Typo"), "Remove it")

    good, file = settings.text, app.host.profile.patch_file
    file.write_text(broken := f"{good}\n\tnot: yaml")
    press(settings.footer, "Save")
    expect(settings.root.get_by_role("alert").first).to_contain_text(
        re.compile(r"cannot be read.*patch\.yml:\d+", re.S)
    )
    assert settings.text == broken
    file.write_text(good)
    settings.save()
    assert settings.saved == templates("typo")
    expect(settings.root.get_by_role("alert")).to_have_count(0)


def test_a_failed_save_stays_in_sight_and_is_what_a_retry_repeats(app, settings):
    def drop_saves(route):
        route.abort() if '"save":true' in (route.request.post_data or "") else route.fallback()

    settings.begin(templates("one"), "One")
    field(settings.open("One"), "Persona").fill("Mine.")
    app.page.route("**/subagentTemplates/**", drop_saves)
    press(settings.footer, "Save")
    expect(retry := settings.footer.get_by_role("button", name="Try again")).to_be_visible()
    app.page.unroute("**/subagentTemplates/**")
    app.host.set_config(templates("one", "two"))
    settings.expect_templates("One", "Two")
    retry.click()

    expect(settings.status).to_have_text("Saved")
    assert settings.saved["templates"] == [template("one", persona="Mine."), template("two")]


@pytest.mark.sampled
def test_a_save_goes_to_the_home_patch_when_that_outranks_the_profile(app, settings):
    (home := app.host.home / "cordis.patch.yml").write_text("[{id: subagent-templates, config: {maxDepth: 2}}]")
    try:
        settings.begin(templates("hidden"), *STARTERS)
        field(settings.tab("Limits"), "Depth").fill("provider-managed")
        settings.save()
        assert home.read_text() == "[{id: subagent-templates, config: {maxDepth: provider-managed}}]"
    finally:
        home.write_text("[]")


@pytest.mark.sampled
def test_the_tool_name_can_be_changed_and_the_plugin_switched_without_a_reload(app, settings):
    settings.begin(templates("back"), "Back")
    limits = settings.tab("Limits")
    unfold(limits, "More options")
    field(limits, "Tool name").fill("hand_over")
    settings.save()
    app.start("Renamed tool")
    assert "hand_over" in app.request_with("Renamed tool").tools

    app.open_settings()
    switch = app.page.get_by_role("switch").first
    switch.click()
    expect(switch).not_to_be_checked()
    app.host.wait_until(lambda: not app.host.sidecar_pid)
    switch.click()
    expect(switch).to_be_checked()
    app.host.set_config(templates("again"))
    settings.expect_templates("Again")


def test_the_keyboard_alone_adds_checks_saves_and_removes(app, settings):
    settings.begin(templates("one"), "One")
    keyboard, focused = app.page.keyboard, app.page.locator(":focus")

    def tab_to(control):
        for _ in range(60):
            if control.evaluate("it => it === document.activeElement"):
                return settings.expect_in_sight(control)
            keyboard.press("Tab")
        pytest.fail("Tab does not reach it")

    tab_to(settings.root.get_by_role("tab", name="Templates"))
    tab_to(settings.root.get_by_role("button", name="Add template"))
    keyboard.press("Enter")
    keyboard.type("Typed")
    card = settings.card("Typed")
    tab_to(field(card, "Denied tools"))
    keyboard.type("write")
    keyboard.press("Control+s")
    settings.expect_in_sight(field(card, "Description"))
    keyboard.type("By keyboard.")
    tab_to(card.get_by_role("button", name="Budget"))
    keyboard.press("Space")
    tab_to(field(card, "Steps"))
    keyboard.type("7")
    keyboard.press("Control+s")
    expect(settings.status).to_have_text("Saved")
    expect(field(card, "Steps")).to_be_focused()
    made = settings.saved["templates"][1]
    assert (made["name"], made["toolFilter"], made["budget"]) == ("Typed", {"deny": ["write"]}, {"steps": 7})

    card.get_by_role("button", name="Remove", exact=True).press("Enter")
    expect(focused).to_contain_text("One")
    tab_to(settings.footer.get_by_role("button", name="Undo"))
    keyboard.press("Enter")
    expect(focused).to_have_text("Save")
    settings.root.get_by_role("tab", name="Templates").press("End")
    expect(focused).to_have_text("Limits")
    expect(field(settings.root, "Depth")).to_be_visible()


@pytest.mark.sampled
def test_both_languages_and_themes_wide_and_narrow(app, settings):
    config = {
        "templates": [template("one", name="Architecture reviewer", descripton="x")],
        "pools": {"cheap": {"routes": [{"provider": "a", "model": "x"}]}},
        "backends": {"far": {"type": "acp", "command": ["no-such-agent"]}},
        "mcpServers": {"db": {"command": ["db"]}},
    }
    settings.begin(config, "Architecture reviewer")
    closed = settings.root.get_by_role("tabpanel").locator('[aria-expanded="false"]')

    def check_every_tab():
        for tab in settings.root.get_by_role("tab").all():
            tab.click()
            while closed.count():
                closed.first.click()
            assert not violations(app.page, ".sat-settings")
            assert settings.root.evaluate("it => it.scrollWidth <= it.clientWidth + 4")

    check_every_tab()
    app.page.emulate_media(color_scheme="dark")
    app.page.set_viewport_size({"width": 420, "height": 800})
    app.speak("zh")
    expect(settings.root.get_by_role("tab", name="模板")).to_be_visible()
    check_every_tab()
    ink = "element => getComputedStyle(element).color.match(/\\d+/g).slice(0, 3).map(Number)"
    assert min(settings.root.evaluate(ink)) > 200

    field(settings.root, "同时运行数").fill("0")
    expect(field(settings.root, "同时运行数")).to_have_accessible_description("必须大于 0")
    expect(settings.root.get_by_role("alert").first).to_contain_text("descripton: 未知的键：是否想写 description？")
    name = settings.tab("模板").locator("strong").first
    assert name.bounding_box()["width"] > 100 and name.evaluate("it => it.scrollWidth <= it.clientWidth")
    press(settings.footer, "放弃修改")
