import json

import pytest

from dsh_subagent_templates.profile import install
from dsh_subagent_templates.profile.layout import Profile
from tests.support import PROVIDERS

RIVAL = """
export const inject = ["tools"];
export function apply(ctx) {
  const output = { schema: { type: "string" }, render: () => [] };
  ctx.tools.register({ name: "list_subagents", description: "Theirs.", parameters: { type: "object" }, output, execute: async () => "" });
}
"""  # noqa: E501


def errors(done):
    return [" ".join(line.split()[1:]) for line in done.stdout.splitlines() if line.startswith("error")]


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["subagents", "headless"])
@pytest.mark.sampled
def test_a_sound_profile_passes_without_a_model_request(command, model, profile):
    if profile != "subagents":
        command("install", "--profile", profile)
    report = command("doctor", "--profile", profile).stdout
    subjects = [line.split()[1] for line in report.splitlines() if line.startswith("ok")]
    files = ["SQLite", "DSH", "profile", "Python", "database", "configuration", "sandbox", "Git"]
    assert subjects == [*files, "plugin", "route", "tools"]
    assert model.requests == []


@pytest.mark.slow
@pytest.mark.sampled
def test_the_host_is_asked_about_routes_keys_presets_and_tools(command, model):
    def template(id_, **keys):
        return {"id": id_, "name": id_, "description": id_, **keys}

    templates = [
        template("good", provider="a", model="x", preset="ptc"),
        template("typo", provider="a", model="z"),
        template("lost", inheritRoute=True, preset="nope"),
    ]
    rows = [
        *model.patch(PROVIDERS),
        {"id": "subagent-templates", "config": {"templates": templates}},
        {"insert": [{"id": "rival", "name": "./rival.mjs"}]},
    ]
    command.write_patch(json.dumps(rows)).with_name("rival.mjs").write_text(RIVAL)
    del command.env["DEEPSEEK_API_KEY"]
    no_key, no_model, clash, ptc_clash, no_preset = errors(command("doctor", status=1))

    assert "set DEEPSEEK_API_KEY" in no_key and "a/z (template `typo`)" in no_model
    assert "already has list_subagents," in clash and "preset `ptc`" in ptc_clash and "`nope`" in no_preset


@pytest.mark.sampled
def test_a_broken_install_names_the_command_that_mends_it(command):
    remedy = "run `dsh-subagents install --profile web`"
    assert errors(command("doctor", "--profile", "web", status=1)) == [
        f"profile the plugin is not installed, or is switched off: {remedy}"
    ]
    profile = Profile(command.home, "web")
    install.install(profile)
    (profile.bundle_folder / "index.mjs").write_text("// older")
    (profile.bundle_folder / "launch.json").write_text(json.dumps({"python": str(command.home / "python")}))
    stale, gone = errors(command("doctor", "--profile", "web", status=1))
    assert stale.endswith(f"another release of the plugin: {remedy}") and "python is gone" in gone


@pytest.mark.slow
def test_a_check_whose_program_this_clone_lacks_is_named(command):
    checks = {"lacking": {"verify": [".venv/bin/python"]}, "sound": {"verify": ["true"]}}
    checks["built"] = {"verify": ["build/tests"], "setup": ["make"]}
    templates = [{"id": id_, "name": id_, "description": id_, "inheritRoute": True, **it} for id_, it in checks.items()]
    command.write_patch(json.dumps([{"id": "subagent-templates", "config": {"templates": templates}}]))

    (warning,) = [line for line in command("doctor").stdout.splitlines() if "`verify`" in line]

    assert warning.startswith("warning") and '`lacking` needs ".venv/bin/python"' in warning
