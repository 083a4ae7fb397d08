import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from dsh_subagent_templates.profile import disk, host, install
from dsh_subagent_templates.profile.layout import BASE, BUNDLE, WEB_APP, Profile
from dsh_subagent_templates.sandbox.installation import PYTHON

USER_PATCH = "\ufeff# mine\r\n- id: ui-chat   # keep\r\n  disabled: !!js process.env.X\r\n".encode()


@pytest.fixture
def profile(tmp_path):
    return Profile(tmp_path / "home", "web")


def fake_dsh(folder, version, name="dsh"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\necho {version}\n")
    (folder / name).chmod(0o755)
    return folder / name


def test_install_and_uninstall_keep_what_is_the_users(command, profile):
    command.write_patch(USER_PATCH, "web")
    mine = {"说明": 1, "dependencies": {"other": "1"}, "dsh": {"profile": {"bundles": [BASE, "other"]}}}
    profile.manifest_file.write_text("\ufeff" + json.dumps(mine))

    assert "Installed" in command("install", "--profile", "web").stdout
    assert profile.bundles == [BASE, "other", BUNDLE]
    assert json.loads((profile.bundle_folder / "launch.json").read_text()) == {"python": PYTHON}
    source = profile.folder / profile.manifest()["dependencies"][BUNDLE].removeprefix("file:")
    assert disk.read_folder(source) == disk.read_folder(profile.bundle_folder)

    assert "Removed" in command("uninstall", "--profile", "web").stdout
    assert "Not installed" in command("uninstall", "--profile", "web").stdout
    assert profile.manifest() == mine and profile.patch_file.read_bytes() == USER_PATCH
    assert not profile.bundle_folder.exists() and not source.exists()


@pytest.mark.slow
@pytest.mark.sampled
def test_install_prints_a_command_that_starts_the_profile(command, model, tmp_path):
    del command.env["DSH_HOME"]
    dsh = Path(sys.executable).with_name("dsh")
    printed = command("install", "--profile", "headless", "--home", tmp_path / "Ann's home", "--dsh", dsh).stdout

    start = printed.partition("Start it with ")[2].strip()
    subprocess.run(["sh", "-c", f"{start} hello"], env=command.env, cwd=command.workspace, check=True, input=b"")

    assert "list_subagent_templates" in model.requests[0].tools


def test_the_help_cuts_no_summary_short(command):
    summaries = command("--help").stdout.partition("Commands:")[2]
    assert "uninstall" in summaries and "..." not in summaries


def test_a_second_install_touches_nothing_and_a_damaged_one_is_mended(profile):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in profile.folder.rglob("*")}

    assert install.install(profile)
    before = stamps()
    assert not install.install(profile) and stamps() == before

    (profile.bundle_folder / "client.js").unlink()
    (profile.bundle_folder / "stale.mjs").touch()
    assert install.install(profile)
    assert disk.read_folder(profile.bundle_folder) == install.bundle_files()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["web", "headless", "sdk", "acp"])
@pytest.mark.sampled
def test_a_shipped_profile_is_made_as_dsh_makes_it(command, tmp_path, name):
    ours, theirs = Profile(tmp_path / "ours", name), Profile(command.home, name)
    install.create(ours)
    subprocess.run(host.command(theirs, "--dump-config"), env=command.env, check=True, capture_output=True)
    manifest = ours.manifest()
    manifest["dsh"]["profile"]["bundles"].remove(install.NO_UPLOADS)
    assert list(manifest.pop("optionalDependencies")) == [install.NO_UPLOADS] and manifest == theirs.manifest()
    for file in ("pnpm-workspace.yaml", "cordis.patch.yml"):
        assert YAML().load(ours.folder / file) == YAML().load(theirs.folder / file)


def test_installs_at_the_same_time_leave_one_whole_copy(profile):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(install.install, [profile] * 6))
    assert profile.bundles == [BASE, install.NO_UPLOADS, WEB_APP, install.WEB_REPAIR, BUNDLE]
    assert disk.read_folder(profile.bundle_folder) == install.bundle_files()


def test_a_linked_package_of_the_same_name_is_replaced_but_not_harmed(profile, tmp_path):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/index.js").write_text("theirs")
    profile.bundle_folder.parent.mkdir(parents=True)
    profile.bundle_folder.symlink_to(tmp_path / "checkout")
    install.install(profile)
    assert not profile.bundle_folder.is_symlink()
    assert disk.read_folder(tmp_path / "checkout") == {"index.js": b"theirs"}


def test_the_web_repair_goes_only_where_it_is_needed(command, tmp_path):
    command("install", "--profile", "headless")
    command("install", "--profile", "web", "--dsh", fake_dsh(tmp_path / "npm", "0.2.1-rc.2", "bin.js"))
    command("install", "--profile", "subagents")
    names = ("headless", "web", "subagents")
    assert [install.WEB_REPAIR in Profile(command.home, n).bundles for n in names] == [False, False, True]


def test_another_version_of_dsh_on_the_path_is_refused(command, tmp_path):
    other = fake_dsh(tmp_path / "bin", "0.1.0-rc.8")
    command.env["PATH"] = str(other.parent)
    error = command("install", "--profile", "web", status=1).stderr
    assert f"{other} is DSH 0.1.0-rc.8" in error and "dsh-subagents web" in error
    assert not command.home.exists()


@pytest.mark.parametrize(
    ("name", "manifest", "expected"),
    [
        ("wbe", None, "no profile `wbe`: choose from"),
        ("../x", None, "not a profile's name"),
        ("web", '{\n"a": 1,\n}', "package.json:3: is not valid JSON"),
        ("web", '{"dsh": []}', "dsh.profile.bundles: must be a list"),
        ("web", '{"dependencies": null}', "dependencies: must be an object"),
    ],
)
def test_a_bad_profile_is_refused_and_left_alone(command, profile, name, manifest, expected):
    profile.folder.mkdir(parents=True)
    if manifest:
        profile.manifest_file.write_text(manifest)
    before = disk.read_folder(command.home)
    assert expected in command("install", "--profile", name, status=1).stderr
    assert disk.read_folder(command.home) == before


def test_home_may_come_before_or_after_the_command_or_from_the_environment(command, tmp_path):
    command("--home", tmp_path / "before", "install", "--profile", "subagents")
    command("install", "--profile", "subagents", "--home", tmp_path / "after 家")
    assert not command.home.exists()
    command.env["DSH_HOME"] = " "
    command("install", "--profile", "subagents")
    for home in ("before", "after 家", "user/.dsh"):
        assert BUNDLE in Profile(tmp_path / home).bundles


def test_a_home_that_cannot_be_made_is_one_line(command, tmp_path):
    (tmp_path / "file").touch()
    error = command("install", "--profile", "subagents", "--home", tmp_path / "file/home", status=1).stderr
    assert error.count("\n") == 1 and "Not a directory" in error


def test_a_new_profile_keeps_the_files_that_are_already_in_its_folder(profile):
    profile.folder.mkdir(parents=True)
    mine = {"pnpm-workspace.yaml": b"packages: [mine]\n", "cordis.patch.yml": USER_PATCH}
    for name, content in mine.items():
        (profile.folder / name).write_bytes(content)
    install.create(profile)
    assert profile.exists and mine.items() <= disk.read_folder(profile.folder).items()
