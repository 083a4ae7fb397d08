"""A copy of the package in which only the configuration's models have changed, as they do when a key is added."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import dsh_subagent_templates
from tests.browser.settings_page import SettingsPage, field, unfold
from tests.browser.web import ROWS, press, template

pytestmark = pytest.mark.slow

TEMPLATE_KEYS = """

class Template(Template):
    motto: Annotated[Text | None, About("Said at the start.", "Motto")] = None
    mood: Annotated[Literal["calm", "keen"] | None, About("How it works.", "Mood")] = None
    tags: Annotated[list[Text] | None, About("Free words.", "Tags")] = None
"""
ROW_KEYS = """
from .base import Seconds, Text


class Pause(Model):
    minutes: Annotated[Seconds | None, About("How long.", "Minutes")] = None


class Config(Config):
    chime: Annotated[bool, About("Whether it rings.", "Chime")] = True
    pause: Annotated[Pause | None, About("Between tasks.", "Pause")] = None
    colours: Annotated[dict[str, Text], About("By thing.", "Colours")] = {}
    naps: Annotated[dict[str, Pause], About("By day.", "Naps", part="limits")] = {}
"""


@pytest.fixture(scope="module")
def host(shared_dsh, tmp_path_factory):
    source = Path(dsh_subagent_templates.__file__).parent
    copy = shutil.copytree(source, tmp_path_factory.mktemp("copy") / source.name)
    for name, keys in [("template.py", TEMPLATE_KEYS), ("row.py", ROW_KEYS)]:
        file = copy / "core/config/models" / name
        file.write_text(file.read_text(encoding="utf-8") + keys, encoding="utf-8")
    host = shared_dsh(rows=ROWS, env={"PYTHONPATH": str(copy.parent)}, start=False)
    subprocess.run([sys.executable, "-m", source.name, "install", "--profile", "web"], env=host.env, check=True)
    return host.start()


@pytest.mark.sampled
def test_new_keys_of_every_kind_get_their_controls(app):
    sidecar, settings = app.host.wait_until(lambda: app.host.sidecar_pid), SettingsPage(app)
    settings.begin({"templates": [template("one", tags=["a"])], "colours": {"sky": "blue"}}, "One")
    form = settings.open("One")
    unfold(form, "More options")
    field(form, "Motto").fill("42")
    field(form, "Mood").select_option("keen")
    field(form, "Tags").fill("b c")

    limits = settings.tab("Limits")
    unfold(limits, "More options")
    expect(field(limits, "Chime")).to_have_accessible_description("Whether it rings.")
    field(limits, "Chime").select_option("No")
    minutes = field(limits.get_by_role("group", name="Pause"), "Minutes")
    minutes.fill("0")
    expect(minutes).to_have_accessible_description("must be more than 0")
    minutes.fill("1.5")
    field(limits.get_by_role("group", name="sky"), "Value").fill("grey")
    press(limits.get_by_role("region", name="Naps"), "Add")
    field(settings.card("new"), "Minutes").fill("20")
    settings.save()

    assert settings.saved == {
        "templates": [template("one", tags=["a", "b c"], motto="42", mood="keen")],
        "colours": {"sky": "grey"},
        "chime": False,
        "pause": {"minutes": 1.5},
        "naps": {"new": {"minutes": 20}},
    }
    assert app.host.sidecar_pid == sidecar
