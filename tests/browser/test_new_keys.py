"""A copy of the package in which only `models.py` has changed, as it does when a key is added."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import dsh_subagent_templates
from tests.browser.test_settings import edit, field, save, saved, unfold
from tests.browser.web import ROWS, template

pytestmark = pytest.mark.slow

NEW_KEYS = """

class Pause(Model):
    minutes: Annotated[Seconds | None, About("How long.", "Minutes")] = None


class Template(Template):
    motto: Annotated[Text | None, About("Said at the start.", "Motto")] = None
    mood: Annotated[Literal["calm", "keen"] | None, About("How it works.", "Mood")] = None
    tags: Annotated[list[Text] | None, About("Has no field.")] = None


class Config(Config):
    templates: Annotated[list[Template] | None, About("The kinds of subagent.")] = None
    chime: Annotated[bool, About("Whether it rings.", "Chime")] = True
    pause: Annotated[Pause | None, About("Between tasks.", "Pause")] = None
    colours: Annotated[dict[str, Text], About("Has no field.")] = {}
"""


@pytest.fixture(scope="module")
def host(shared_dsh, tmp_path_factory):
    source = Path(dsh_subagent_templates.__file__).parent
    copy = shutil.copytree(source, tmp_path_factory.mktemp("copy") / source.name)
    with (copy / "core/config/models.py").open("a", encoding="utf-8") as models:
        models.write(NEW_KEYS)
    host = shared_dsh(rows=ROWS, env={"PYTHONPATH": str(copy.parent)}, start=False)
    subprocess.run([sys.executable, "-m", source.name, "install", "--profile", "web"], env=host.env, check=True)
    return host.start()


def test_plain_keys_get_fields_and_others_survive_a_save(app):
    sidecar = app.host.wait_until(lambda: app.host.sidecar_pid)
    edit(app, {"templates": [template("one", tags=["a"])], "colours": {"sky": "blue"}}, "One")
    form = unfold(app, "One")
    field(form, "Motto").fill("42")
    field(form, "Mood").select_option("keen")
    expect(field(app.settings, "Chime")).to_have_accessible_description("Whether it rings.")
    field(app.settings, "Chime").select_option("No")
    minutes = field(app.settings.get_by_role("group", name="Pause"), "Minutes")
    minutes.fill("0")
    expect(minutes).to_have_accessible_description("must be more than 0")
    minutes.fill("1.5")
    save(app)

    assert saved(app) == {
        "templates": [template("one", tags=["a"], motto="42", mood="keen")],
        "colours": {"sky": "blue"},
        "chime": False,
        "pause": {"minutes": 1.5},
    }
    assert app.host.sidecar_pid == sidecar
