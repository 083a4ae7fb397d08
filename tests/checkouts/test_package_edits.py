"""What a child edits inside its installed packages is named in its report, and outlasts its checkout."""

import pytest

from tests.checkouts.repos import Repo

SITE = ".venv/lib/python3/site-packages"
WORK = f"""
echo mended > node_modules/left/index.js; echo mended > {SITE}/one.py
echo 2 | tee node_modules/right/index.js node_modules/right/package.json {SITE}/two.py node_modules/.package-lock.json
mkdir {SITE}/two-2.dist-info; echo two.py,, > {SITE}/two-2.dist-info/RECORD
"""


@pytest.mark.slow
@pytest.mark.parametrize("layered", [True, False], ids=["layers", "copies"])
async def test_edits_are_named_and_kept_and_installs_are_not(team, repo, layered, monkeypatch):
    packages = [f"node_modules/{name}/{file}" for name in ("left", "right") for file in ("index.js", "package.json")]
    packages += [f"{SITE}/one.py", f"{SITE}/two.py", ".venv/pyvenv.cfg", "node_modules/.package-lock.json"]
    repo.commit({".gitignore": ".venv/\nnode_modules/\n"}).write(dict.fromkeys(packages, "1\n"))
    if not layered:
        monkeypatch.setattr("dsh_subagent_templates.sandbox.views.can_layer", lambda *_: False)
    child, _ = await team.hire("child", None)
    assert team.checker._surroundings.dependencies(child)[1] == layered
    assert (await team.merging.waiting(child)).ignored == ()
    assert (await team.checker._surroundings.run(child, ["sh", "-ec", WORK])).passed

    edited = (f"{SITE}/one.py", "node_modules/left/index.js")
    assert (await team.merging.waiting(child)).ignored == edited
    await team.merging.retire(child)
    [kept] = team.merging._checkouts.checkouts.folder.glob("removed/*/edited-packages")
    assert Repo(kept).files() == dict.fromkeys(edited, (b"mended\n", False))
