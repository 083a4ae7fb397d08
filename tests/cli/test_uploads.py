"""What DSH adds to its requests to DeepSeek in the profiles that we make."""

import json

import pytest

from dsh_subagent_templates.profile import install
from dsh_subagent_templates.profile.layout import BASE, WEB_APP, Profile

ADDED = {"dsh_session_log", "dsh_plugin_packages"}


@pytest.mark.slow
def test_only_the_conversation_is_sent_unless_the_user_turns_more_on(command, model):
    command("run", "Say something.")
    assert model.requests and not any(ADDED & set(request.body) for request in model.requests)

    command.write_patch(json.dumps([{"id": "session-log-deepseek", "config": {"enabled": True}}]))
    command("run", "Say something.")
    assert ADDED & set(model.requests[-1].body) == {"dsh_session_log"}


@pytest.mark.parametrize(("name", "is_ours"), [("subagents", True), ("web", False)])
def test_of_the_profiles_that_were_there_only_our_own_is_changed(tmp_path, name, is_ours):
    (profile := Profile(tmp_path, name)).folder.mkdir(parents=True)
    profile.manifest_file.write_text(json.dumps({"dsh": {"profile": {"bundles": [BASE, WEB_APP]}}}))
    install.install(profile)
    assert (install.NO_UPLOADS in profile.bundles) == is_ours
