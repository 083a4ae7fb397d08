"""The user logs in to a tool while a child's command runs."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from dsh_subagent_templates.sandbox import Policy, keeper_command, secrets, views
from dsh_subagent_templates.sandbox.keeper import freezing
from dsh_subagent_templates.sandbox.keeper.view import View
from tests.backends.homes import save
from tests.sandbox.test_confining import MACHINES
from tests.support import machines

MOUNTING = ["bubblewrap", "bubblewrap-alone"]
KINDS = [*MOUNTING, "landlock", "landlock-1"]
LOGINS = [
    *(".git-credentials", ".claude.json.backup", ".codex/auth.json", ".npmrc", ".m2/settings.xml", ".aws/credentials"),
    *(".config/gh/hosts.yml", ".dsh/profiles/web/cordis.patch.yml", ".cache/huggingface/token"),
]


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home/code/shop").mkdir(parents=True)
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path / "home"), "PATH": os.environ["PATH"]})
    return tmp_path / "home"


def log_in(home, password, names=LOGINS):
    for name in names:
        xml = f"<settings><servers><server><password>{password}</password></server></servers></settings>"
        save(home.parent / "draft", xml if name.endswith(".xml") else f"//registry.test/:_authToken={password}\n")
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home.parent / "draft").replace(home / name)


def start(home, kind, script, mode="workspace-write", view=None, **more):
    hidden = secrets.secrets(copies=home.parent / "copies").adding(needed=[str(home.parent / "copies")], **more)
    policy = Policy(mode, home / "code/shop", hidden=hidden, view=view)
    return launch(home, kind, MACHINES[kind.removesuffix("-alone")].confine(policy, ["sh", "-c", script]))


def launch(home, kind, command):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

    def run():
        return subprocess.Popen(
            ["sh", "-c", '"$@"; exit', "-", *command], cwd=home, env=os.environ, text=True, **streams
        )

    # The shell stays between, since a sandbox ends with the thread that has started it.
    return machines.without(machines.OWN_MOUNTS, run=run) if kind.endswith("-alone") else run()


@contextmanager
def reading(home, kind, names, **options):
    """Yields, while the command waits, the list that will hold its output."""
    said = []
    with start(home, kind, f"echo; read _; touch code/shop/made made; cat {' '.join(names)}", **options) as command:
        assert command.stdout.readline() == "\n"
        yield said
        said += command.communicate("\n", timeout=60)[0].splitlines()


def leaks(said):
    return [line for line in said if "dummy" in line]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mode", ["read-only", "workspace-write"])
def test_a_renewed_login_stays_hidden_and_the_files_beside_it_do_not(home, kind, mode):
    others = [".codex/AGENTS.md", "code/shop/file", *(f"note{number}" for number in range(450))]
    for name in others:
        save(home / name, "plain\n")
    (home / "link").symlink_to("note0")
    log_in(home, "dummy-first")
    with reading(home, kind, [*LOGINS, *others, "link"], mode=mode) as said:
        shutil.rmtree(home / ".aws")
        log_in(home, "dummy-renewed")
    assert not leaks(said) and sum(line.endswith("plain") for line in said) == len(others) + 1
    assert (home / "code/shop/made").exists() == (mode == "workspace-write") and not (home / "made").exists()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("depth", [0, 1, 3])
def test_a_first_login_is_hidden_whichever_of_its_folders_exist(home, kind, depth):
    for name in LOGINS:
        home.joinpath(*name.split("/")[:-1][:depth]).mkdir(parents=True, exist_ok=True)
    with reading(home, kind, [*LOGINS, "code/notes"]) as said:
        log_in(home, "dummy")
        save(home / "code/notes", "saved meanwhile\n")
    assert not leaks(said) and "saved meanwhile" in said


@pytest.mark.parametrize("kind", KINDS)
def test_a_first_login_is_hidden_where_a_link_leads(home, kind):
    (home / "dotfiles/git").mkdir(parents=True)
    (home / ".git-credentials").symlink_to("dotfiles/git/credentials")
    with reading(home, kind, [".git-credentials"]) as said:
        log_in(home, "dummy", ["dotfiles/git/credentials"])
    assert not leaks(said) and any(".git-credentials: " in line for line in said)


@pytest.mark.parametrize("kind", MOUNTING)
@pytest.mark.parametrize("before", ["", "fund=false\n"])
def test_a_token_that_is_added_to_plain_settings_is_hidden_unless_the_file_is_revealed(home, kind, before):
    save(file := home / ".npmrc", before)
    with reading(home, kind, [".npmrc"]) as said, reading(home, kind, [".npmrc"], revealed=[str(file)]) as given:
        file.write_text(f"{before}_authToken=dummy\n")
    assert said[1:] == before.split() and leaks(given) == ["_authToken=dummy"]


def test_a_first_login_is_hidden_in_a_cache_that_commands_share(home, tmp_path):
    save(home / ".cache/huggingface/model", "weights\n")
    (folder := tmp_path / "view").mkdir()
    views.layer_caches(view := View(str(folder), stored=False), [])
    view.save()
    names = [".cache/huggingface/token", ".cache/huggingface/model", ".cache/mine", ".git-credentials", "later"]
    with reading(home, "bubblewrap", names, view=folder) as said:
        log_in(home, "dummy")
        save(home / "later", "saved meanwhile\n")
        # The second command joins the first one's layer, but not its picture of the home folder.
        second = start(home, "bubblewrap", "echo cached > .cache/mine; cat later; exit 3", view=folder)
        assert second.communicate(timeout=60)[0] == "saved meanwhile\n" and second.returncode == 3
    assert not leaks(said) and {"weights", "cached"} <= set(said) and "saved meanwhile" not in said


def test_more_entries_than_bubblewrap_can_mount_are_refused_only_where_it_must_mount_them(home):
    for number in range(freezing.MOST_ENTRIES_BY_BUBBLEWRAP):
        (home / f"note{number}").touch()
    assert start(home, "bubblewrap", "ls note7").communicate(timeout=60)[0] == "note7\n"
    said = start(home, "bubblewrap-alone", "ls note7").communicate(timeout=60)[0]
    assert "No command can run" in said and f"move some of the 2,501 in {home} to a subfolder" in said


def test_settings_that_get_a_credential_are_hidden_by_lists_that_were_made_before(home):
    save(home / ".gitconfig", "[user]\nname = Ada\n")
    save(home / ".yarnrc", "fund false\n")
    hidden = secrets.secrets(copies=home.parent / "copies")
    log_in(home, "dummy", [".npmrc", ".yarnrc"])
    save(home / ".netrc", "machine registry.test login me password dummy\n")
    save(home / ".gitconfig", "[user]\nname = Grace\n")
    assert hidden.find().hidden == [str(home / name) for name in (".netrc", ".npmrc", ".yarnrc")]


@pytest.mark.parametrize("kind", MOUNTING)
def test_logins_are_hidden_under_the_bubblewrap_of_an_agent_that_started_before_them(home, kind):
    save(home / ".ssh/known_hosts", "plain\n")
    save(home / ".yarnrc", "plain\n")
    hidden = secrets.secrets(copies=home.parent / "copies")
    log_in(home, "dummy", [".npmrc", ".aws/credentials", ".ssh/id_first"])
    script = f"echo; read _; touch made; cat {' '.join(LOGINS)} .ssh/* .ssh/id_second .yarnrc"
    theirs = ["bwrap", "--ro-bind", "/", "/", "--ro-bind", os.devnull, str(home / ".npmrc"), "--", "sh", "-c", script]
    policy = Policy("read-only", home / "code/shop", hidden=hidden)
    with launch(home, kind, [*keeper_command("later"), "around", *policy.arguments(), *theirs]) as command:
        assert command.stdout.readline() == "\n"
        log_in(home, "dummy", [*LOGINS, ".ssh/id_second"])
        (home / ".yarnrc").write_text("_authToken=dummy\n")
        said = command.communicate("\n", timeout=60)[0].splitlines()
    assert not leaks(said) and said.count("plain") == 2 and any("Read-only" in line for line in said)
