"""The script that DSH loads, and the dictionaries in it."""

import json
import re
from pathlib import Path

import pytest

import dsh_subagent_templates
from dsh_subagent_templates.profile import install
from dsh_subagent_templates.profile.client_script import client_script
from dsh_subagent_templates.profile.layout import Profile
from tests.released import home
from tests.released.facts import RELEASES

PLUGIN = Path(dsh_subagent_templates.__file__).with_name("plugin")


def join(folder, **sources):
    (folder / "client").mkdir()
    for name, text in sources.items():
        (folder / "client" / f"{name}.js").write_text(text)
    return client_script(folder)


def test_every_source_file_is_in_the_script_once():
    script = client_script(PLUGIN)
    sources = [path for path in (PLUGIN / "client").rglob("*") if path.suffix in (".js", ".css", ".json")]
    defined = re.findall(r'^modules\["(client/.*?)"\] = ', script, re.MULTILINE)
    assert sorted(defined) == sorted(path.relative_to(PLUGIN).as_posix() for path in sources)


@pytest.mark.parametrize(
    "line", ["export default 1;", 'import * as a from "./a.js";', 'import { a as b } from "./a.js";', "export { a };"]
)
def test_syntax_that_cannot_be_joined_is_refused(tmp_path, line):
    with pytest.raises(ValueError, match=r"client/index\.js: cannot join"):
        join(tmp_path, index=line, a="export const a = 1;")


def test_a_cycle_is_refused(tmp_path):
    with pytest.raises(ValueError, match="break the cycle"):
        join(tmp_path, index='import { a } from "./a.js";', a='import { b } from "./index.js";')


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_profile_of_an_earlier_release_loses_the_hot_reloading_that_blanks_a_page(release, tmp_path):
    home.unpack(release / "home.tar.xz", tmp_path)
    profile = Profile(tmp_path / "home", "web")
    install.install(profile)
    patch = profile.folder / "node_modules" / install.WEB_REPAIR / "cordis.patch.yml"
    assert "- id: client-hmr\n  disabled: true\n" in patch.read_text(encoding="utf-8")


def test_both_languages_have_the_same_keys_and_placeholders():
    def shape(language):
        dictionary = json.loads((PLUGIN / "locale" / f"{language}.json").read_text(encoding="utf-8"))
        return {
            (part, key): sorted(re.findall(r"\{\w+\}", text))
            for part, texts in dictionary.items()
            for key, text in texts.items()
        }

    assert shape("en") == shape("zh")
