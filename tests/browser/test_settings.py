"""The template editor, on the real host and the real profile patch."""

import re

import pytest
from playwright.sync_api import expect
from ruamel.yaml import YAML

from tests.browser.web import ROWS, delegate, press, template

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(rows=ROWS)


def saved(app):
    rows = YAML(typ="safe").load(app.host.profile.patch_file)
    return next((row.get("config") for row in rows if row.get("id") == "subagent-templates"), None)


def edit(app, config, *names):
    """Write the configuration by hand, and wait until the page shows these templates."""
    app.host.set_config(config)
    app.open_settings()
    if (discard := app.settings.get_by_role("button", name="Discard")).is_enabled():
        discard.click()
    expect_templates(app, *names)


def expect_templates(app, *names):
    section = app.settings.get_by_role("region", name="Templates", exact=True)
    expect(section.locator(".sat-summary strong")).to_have_text(list(names))


def unfold(app, name):
    header = app.item(name).get_by_role("button").first
    if header.get_attribute("aria-expanded") == "false":
        header.click()
    return app.settings.get_by_role("region", name="Templates", exact=True).locator(".sat-editor")


def save(app, label="Save"):
    press(app.settings, label)
    expect(app.settings.locator("footer").get_by_role("status")).to_have_text("Saved")


def field(scope, label):
    return scope.get_by_label(label, exact=True)


def test_a_new_template_is_saved_beside_the_starters_and_used_at_once(app):
    edit(app, None, "Explorer", "Reviewer", "Worker")
    sidecar = app.host.sidecar_pid
    expect(field(app.settings, "Tool name")).to_have_value("subagent")
    expect(field(app.settings, "Tool name")).not_to_be_editable()

    press(app.settings, "Add template")
    form = unfold(app, "New template")
    expect(field(form, "Description")).to_have_accessible_description(re.compile("is blank"))
    field(form, "ID").fill("worker")
    expect(field(form, "ID")).to_have_accessible_description(re.compile("rename one"))
    expect(app.settings.get_by_role("button", name="Save")).to_be_disabled()

    for label, text in {
        "ID": "poet",
        "Name": "Poet",
        "Description": "Rhymes.",
        "Persona": "Speak in {{verse}}.",
    }.items():
        field(form, label).fill(text)
    form.get_by_role("radio", name="Fixed model").check()
    field(form, "Provider").select_option("deepseek-official")
    field(form, "Reasoning effort").select_option("high")
    field(form, "Provider").select_option("b")
    field(form, "Model").and_(form.locator("select")).select_option("y")
    field(form, "Preset").select_option("standard")
    form.get_by_role("radio", name="Only listed tools").check()
    expect(field(form, "Allowed tools")).to_have_accessible_description(re.compile("locks the subagent"))
    expect(form.locator('datalist option[value="grep"]').first).to_be_attached()
    field(form, "Allowed tools").fill("read, grep")
    app.page.keyboard.press("Enter")
    save(app)

    *starters, poet = saved(app)["templates"]
    assert list(saved(app)) == ["templates"] and not any("toolFilter" in starter for starter in starters)
    assert poet == {
        **template("poet", provider="b", model="y", preset="standard", toolFilter={"allow": ["read", "grep"]}),
        "description": "Rhymes.",
        "persona": "Speak in {{verse}}.",
    }
    app.start("Use it", delegate("bard", "Sing", "poet"))
    request = app.request_with("Sing")
    assert (request.provider, request.model, set(request.tools)) == ("b", "y", {"read", "grep", "ask_parent"})
    assert "Speak in {{verse}}." in request.system and app.host.sidecar_pid == sidecar

    app.open_settings()
    press(app.settings, "Restore defaults")
    expect_templates(app, "Explorer", "Reviewer", "Worker")
    save(app)
    assert not saved(app)


def test_rearranging_keeps_what_the_form_does_not_know(app):
    one = template("one", provider="keyless", model="old", preset="mine", toolFilter={"deny": ["write"]})
    two = template("two", toolFilter={"allow": []})
    rest = {"modelAliases": {"sonnet": {"provider": "a", "model": "x"}}, "exhaustedCooldownMs": 5}
    edit(app, {"templates": [one, two, template("three")], **rest}, "One", "Two", "Three")

    form = unfold(app, "One")
    expect(field(form, "Provider").locator("option:checked")).to_have_text("keyless (not listed)")
    press(form, "Remove write")
    press(app.item("Three"), "Remove")
    press(app.item("Two"), "Duplicate")
    app.item("One").get_by_role("button", name="Move down").press("Enter")
    app.page.keyboard.press("Enter")
    expect_templates(app, "Two", "Two copy", "One")
    save(app)

    del one["toolFilter"]
    assert saved(app) == {"templates": [two, {**two, "id": "two-copy", "name": "Two copy"}, one], **rest}


def test_pools_budgets_schemas_backends_and_caps(app):
    backends = {"outsider": {"type": "acp", "command": ["some-agent"]}}
    edit(app, {"templates": [template("pooled"), template("far")], "backends": backends}, "Pooled", "Far")
    field(app.settings, "New pool’s name").fill("cheap")
    press(app.settings, "Add pool")
    press(app.item("cheap"), "Add route")
    for number, provider in enumerate("ab", 1):
        field(app.item("cheap").get_by_role("group", name=f"Route {number}"), "Provider").select_option(provider)

    form = unfold(app, "Pooled")
    form.get_by_role("radio", name="From a pool").check()
    field(form, "Sandbox").select_option("read-only")
    field(form, "Seconds").press_sequentially("1.50")
    field(form, "Tokens").fill("lots")
    field(form, "Output schema").fill('{"type": "objekt"}')
    field(app.settings, "Working at once").fill("0")
    for scope, label in [(form, "Tokens"), (form, "Output schema"), (app.settings, "Working at once")]:
        expect(field(scope, label)).to_have_attribute("aria-invalid", "true")
    expect(app.settings.locator("footer")).to_contain_text("3 problems to fix")
    field(form, "Tokens").fill("5000")
    field(form, "Output schema").fill('{"type": "object"}')
    field(app.settings, "Working at once").fill("9")
    field(app.settings, "At that cap").select_option("refuse")
    field(app.settings, "Depth").fill("provider-managed")

    form = unfold(app, "Far")
    field(form, "Backend").select_option("outsider")
    field(form, "Output schema").fill("{}")
    field(form, "Tokens per reply").fill("100")
    expect(field(form, "Tokens per reply")).to_have_accessible_description(re.compile("maxTokens"))
    field(form, "Output schema").clear()
    field(form, "Tokens per reply").clear()
    save(app)

    extras = {"sandbox": "read-only", "budget": {"seconds": 1.5, "tokens": 5000}, "outputSchema": {"type": "object"}}
    assert saved(app) == {
        "templates": [template("pooled", pool="cheap", **extras), template("far", backend="outsider")],
        "backends": backends,
        "pools": {"cheap": {"routes": [{"provider": "a", "model": "x"}, {"provider": "b", "model": "x"}]}},
        "maxActiveSubagents": 9,
        "whenFull": "refuse",
        "maxDepth": "provider-managed",
    }


def test_a_conflicting_or_refused_save_keeps_the_draft(app):
    edit(app, {"templates": [template("base")]}, "Base")
    field(unfold(app, "Base"), "Name").fill("Mine")
    app.host.set_config({"templates": [template("theirs")], "maxDepth": 3})
    expect(field(app.settings, "Depth")).to_have_value("3")
    press(app.settings, "Save")
    expect(app.settings.get_by_role("alert")).to_contain_text("changed elsewhere")
    assert saved(app)["templates"] == [template("theirs")]
    expect_templates(app, "Mine")
    save(app, "Save anyway")
    assert saved(app) == {"templates": [template("base", name="Mine")], "maxDepth": 3}

    # DSH refuses to save a row whose configuration the home's own patch sets.
    field(app.settings, "Depth").fill("4")
    overlay = app.host.home / "cordis.patch.yml"
    overlay.write_text("[{id: subagent-templates, config: {noticeBatchMs: 7}}]")
    try:
        expect(field(app.settings, "Batch results (ms)")).to_have_value("7")
        press(app.settings, "Save")
        press(app.settings, "Save anyway")
        expect(app.settings.get_by_role("alert")).to_contain_text("Not saved: ")
        app.start("Away")
        app.open_settings()
        expect(field(app.settings, "Depth")).to_have_value("4")
    finally:
        overlay.write_text("[]")


def test_a_bad_hand_edit_is_shown_and_can_be_mended(app):
    edit(app, {"templates": [template("typo", background=True), 7]}, "Typo", "")
    expect(app.settings.get_by_role("alert").first).to_contain_text("the last good one is still in use")
    press(app.settings.locator(".sat-item").nth(1), "Remove")
    form = unfold(app, "Typo")
    expect(form.get_by_role("alert")).to_contain_text("run_in_background")
    press(form, "Remove key")
    press(app.item("Typo"), "Remove")
    expect(app.settings).to_contain_text("there is no template")
    press(app.settings, "Discard")

    press(app.settings.locator(".sat-item").nth(1), "Remove")
    press(unfold(app, "Typo"), "Remove key")
    save(app)
    assert saved(app) == {"templates": [template("typo")]}
    expect(app.settings.get_by_role("alert")).to_have_count(0)


def test_file_templates_are_read_only_and_show_their_source_and_problems(app, tmp_path):
    folder = tmp_path / ".claude" / "agents"
    folder.mkdir(parents=True)
    (folder / "auditor.md").write_text("---\nname: auditor\ndescription: Audits.\nmodel: opus\n---\nYou audit.")
    (folder / "broken.md").write_text("---\nname: broken\n---\nNo description.")
    app.host.wait_for_turns(app.start("In a project", cwd=tmp_path))
    edit(app, {"templates": [template("own")], "importFrom": ["claude-code"]}, "Own")

    files = app.settings.get_by_role("region", name="Templates from files")
    field(files, "Project").select_option(str(tmp_path))
    expect(files.get_by_role("alert")).to_contain_text(re.compile(r"broken\.md.*description"))
    auditor = files.get_by_role("listitem")
    expect(auditor).to_contain_text(str(folder / "auditor.md"))
    auditor.get_by_role("button").click()
    expect(auditor).to_contain_text(re.compile(r"auditor\.md:4.*opus.*You audit\."))
    assert auditor.locator("input, textarea, select").count() == 0 and auditor.get_by_role("button").count() == 1


def test_switching_the_plugin_off_and_on_needs_no_reload(app):
    edit(app, {"templates": [template("back")]}, "Back")
    switch = app.page.get_by_role("switch").first
    switch.click()
    expect(switch).not_to_be_checked()
    expect(app.settings).to_have_count(0)
    expect(app.page.locator('style[data-plugin="dsh-subagent-templates"]')).to_have_count(0)
    switch.click()
    expect_templates(app, "Back")


def test_the_page_follows_the_language_and_the_theme(app):
    edit(app, {"templates": [template("shown")]}, "Shown")
    ink = "element => getComputedStyle(element).color.match(/\\d+/g).slice(0, 3).map(Number)"
    assert max(app.settings.evaluate(ink)) < 100
    app.page.emulate_media(color_scheme="dark")
    app.host.wait_until(lambda: min(app.settings.evaluate(ink)) > 200)

    app.host.set_rows([*ROWS, {"id": "locale", "config": {"preference": "zh"}}])
    expect(app.settings.get_by_role("button", name="添加模板")).to_be_visible()
    expect(app.page.get_by_text("子智能体模板").first).to_be_visible()

    expect(field(app.settings, "达到上限时").locator("option:checked")).to_have_text("新任务排队")
    field(app.settings, "同时运行数").fill("0")
    expect(field(app.settings, "同时运行数")).to_have_accessible_description("必须大于 0")
    app.host.set_config({"templates": [template("shown", descripton="x")]})
    expect(app.settings.get_by_role("alert").first).to_contain_text("descripton: 未知的键：是否想写 description？")
