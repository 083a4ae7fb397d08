"""Which files and variables count as hidden, and what the sandboxes make of that."""

import os
import random
import socket
import subprocess
import sys

import pytest

from dsh_subagent_templates.core import hiding
from dsh_subagent_templates.core.errors import CallError
from dsh_subagent_templates.sandbox import Found, Hidden, Policy, keeper_command, secrets
from dsh_subagent_templates.sandbox.keeper import passwords, patterns
from tests.backends.homes import save
from tests.sandbox.test_confining import MACHINES

FILES = (".env", ".env.local", ".env.example", "a/.env", "a/b/c.pem", "a/node_modules/x/d.pem", "b/.gitkeep", "b/x")


def hide(top, *entries):
    return Hidden().adding(written=hiding.anchored(entries, str(top / "a"), [str(top)]), projects=[str(top)])


@pytest.fixture
def top(tmp_path):
    for name in FILES:
        save(tmp_path / "sh[o]p*" / name, "text")
    return tmp_path / "sh[o]p*"


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (".env", ".env a/.env"),
        ("./.env", ".env"),
        ("**/.env*", ".env .env.local a/.env"),
        ("*.env.*", ".env.local"),
        (".env.example", ".env.example"),
        ("*.pem", "a/b/c.pem"),
        ("a/node_modules/*/*.pem", "a/node_modules/x/d.pem"),
        ("b/", "a/b/c.pem b/x"),
        ("~/b/**", "a/b/c.pem"),
        ("a/../b/x", "b/x"),
        ("missing/**/x", ""),
    ],
)
def test_what_an_entry_hides(top, entry, expected):
    found = hide(top, entry).find()
    assert hiding.fault(entry) is None
    assert [name for name in FILES if found.hides(str(top / name))] == expected.split()


@pytest.mark.parametrize("entry", ["!.env", "$HOME/x", "~bob/x", "*.{pem,key}", " .env", "a\nb"])
def test_an_entry_that_would_hide_nothing_is_a_fault(entry):
    assert hiding.fault(entry)


def test_the_search_of_the_disk_and_the_match_of_gits_paths_agree(top):
    rng = random.Random(1)
    for _ in range(300):
        parts = rng.choices(["**", "*", "a", "b", ".env*", "*.pem", "?", "[ab]", "node_modules"], k=rng.randint(1, 4))
        wanted = [f"{hiding.literal(str(top))}/{'/'.join(parts)}"]
        found = Found(dict.fromkeys(patterns.expand(wanted), True))
        for path in (str(top / name) for name in FILES):
            assert found.hides(path) == patterns.matches(wanted, path), (parts, path)


def test_reveal_gives_back_defaults_beneath_it_but_of_a_hide_only_what_it_names(top):
    here = hiding.literal(str(top))
    hidden = hide(top, "./.env", "./.env.local").adding(secrets=[f"{here}/b"], revealed=[here, f"{here}/.env.local"])
    assert hidden.find().hidden == [str(top / ".env")]


def test_rules_that_take_no_exception_get_a_folder_entry_by_entry(top):
    found = hide(top, "./a", "./b").adding(needed=[str(top / "a/b")]).find()
    assert sorted(found.without_exceptions()) == [str(top / name) for name in ("a/.env", "a/node_modules", "b/x")]


def test_a_link_in_the_project_gives_back_nothing_outside_it(top, tmp_path):
    save(tmp_path / "key", "text")
    (top / "given").symlink_to(tmp_path / "key")
    hidden = hide(top).adding(secrets=[str(tmp_path / "key")], revealed=[f"{hiding.literal(str(top))}/given"])
    assert hidden.find().hidden == [str(tmp_path / "key")]


def test_keys_are_found_where_variables_and_ssh_say_that_they_are(tmp_path, monkeypatch):
    for name in ("work/auth.json", "one", "two", "keys/deploy", ".codex/auth.json"):
        save(tmp_path / name, "text")
    save(tmp_path / ".ssh/config", 'Host a\n  IdentityFile "~/keys/deploy"\n')
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "KUBECONFIG": f"{tmp_path}/one:{tmp_path}/two"})
    found = secrets.secrets({"CODEX_HOME": "~/work"}).find()
    names = [".codex/auth.json", ".ssh", "keys/deploy", "one", "two", "work/auth.json"]
    assert (found.hidden, found.shown) == ([str(tmp_path / it) for it in names], [str(tmp_path / ".ssh/config")])


@pytest.mark.parametrize(
    "variable",
    [
        "A=postgres://app:pw@db/x",
        "A=redis://:pw@db",
        "A=mysql://app:p/w@db",
        "A=https://ghp_0123456789abcdefghijkl@example.com/x",
        "A=app:pw@tcp(db:3306)/x",
        "A=jdbc:mysql://db/x?user=a&password=pw",
        "A=Server=db;Pwd=pw",
        "A=-Xmx1g -Djavax.net.ssl.trustStorePassword=pw",
        'A={"password": "pw"}',
        "A=-----BEGIN OPENSSH PRIVATE KEY-----",
        "A=app:pw@proxy.example:3128",
        "MYSQL_PWD=pw",
        "DB_PASS=pw",
    ],
)
def test_a_variable_with_a_password_is_withheld(variable):
    assert passwords.has_password(*variable.split("=", 1))


@pytest.mark.parametrize(
    "variable",
    [
        "PWD=/home/a",
        "OLDPWD=/home/a",
        "SSH_AUTH_SOCK=/run/agent",
        "GIT_ASKPASS=/bin/ask",
        "A=postgres://app@db:5432/x",
        "A=ssh://git@example.com:22/x",
        "A=http://registry:4873/@scope/x",
        "PATH=/opt/node@20/bin:/opt/python@3.11/bin",
        pytest.param("A=" + "://a:" * 2000, id="long"),
    ],
)
def test_any_other_variable_passes(variable):
    assert not passwords.has_password(*variable.split("=", 1))


@pytest.mark.parametrize(
    ("variable", "left"),
    [
        ("https_proxy=http://me:p@ss@127.0.0.1:9", "http://127.0.0.1:9"),
        ("ALL_PROXY=me:pw@127.0.0.1:9", "127.0.0.1:9"),
        ("UV_INDEX=https://me:pw@a.example/x https://me:pw@b.example", "https://a.example/x https://b.example"),
        ("GOPROXY=https://me:pw@a.example,direct", "https://a.example,direct"),
        ("PIP_INDEX_URL=https://me:p/w@a.example", None),
        ("PIP_INDEX_URL=https://a.example/?token=pw", None),
        ("REGISTRY_AUTH=pw", None),
        ("DATABASE_URL=postgres://app:pw@db/x", None),
    ],
)
def test_a_proxy_or_an_index_keeps_its_address_and_loses_its_login(variable, left):
    name, value = variable.split("=", 1)
    assert passwords.without_passwords({name: value}).get(name) == left


def test_a_variable_may_name_a_key_by_a_relative_path_or_one_with_a_colon(tmp_path, monkeypatch):
    for name in ("a:b/.credentials.yaml", "shop/key.json"):
        save(tmp_path / name, "text")
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "GOOGLE_APPLICATION_CREDENTIALS": "./key.json"})
    found = secrets.secrets({"DSH_HOME": f"{tmp_path}/a:b"}, folder=f"{tmp_path}/shop").find()
    assert found.hidden == [f"{tmp_path}/a:b/.credentials.yaml", f"{tmp_path}/shop/key.json"]


@pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])
def test_the_files_that_ssh_includes_stay_readable_and_their_keys_do_not(tmp_path, monkeypatch, kind):
    files = {
        ".ssh/config": "Include conf.d/* config ../.aws/credentials\n",
        ".ssh/conf.d/work": "IdentityFile ~/keys/deploy # for work\n",
        ".ssh/conf.d/stray": "PRIVATE KEY\n",
        ".aws/credentials": "dummy\n",
        "keys/deploy": "dummy\n",
    }
    for name, text in files.items():
        save(tmp_path / name, text)
    monkeypatch.setenv("HOME", str(tmp_path))
    command = MACHINES[kind].confine(Policy("read-only", tmp_path, hidden=secrets.secrets()), ["cat", *files])
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert said == files[".ssh/config"] + files[".ssh/conf.d/work"]


@pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])
def test_the_ssh_agent_is_kept_from_a_command_with_the_keys(tmp_path, monkeypatch, kind):
    save(tmp_path / ".ssh/id_rsa", "dummy")
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as dummy:
        dummy.bind("agent")
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "SSH_AUTH_SOCK": str(tmp_path / "agent")}
    monkeypatch.setattr(os, "environ", env)

    def seen(**given):
        policy = Policy("read-only", tmp_path, hidden=secrets.secrets().adding(**given))
        script = "echo ${SSH_AUTH_SOCK:+named}; test -S agent && echo there"
        command = MACHINES[kind].confine(policy, ["sh", "-c", script])
        return subprocess.run(command, env=env, capture_output=True, text=True).stdout.split()

    assert seen() == ([] if kind == "bubblewrap" else ["there"])
    assert seen(revealed=[str(tmp_path / ".ssh")]) == seen(variables=["SSH_AUTH_SOCK"]) == ["named", "there"]


@pytest.mark.parametrize("name", ["docker.sock", "bus", "engine"])
def test_a_service_that_would_act_outside_the_sandbox_is_out_of_reach(tmp_path, monkeypatch, name):
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "XDG_RUNTIME_DIR": str(tmp_path)}
    monkeypatch.setattr(os, "environ", env | {"DOCKER_HOST": f"unix://{tmp_path}/engine"})
    monkeypatch.chdir(tmp_path)

    def connects(mode, **given):
        policy = Policy(mode, tmp_path, hidden=secrets.secrets().adding(**given))
        script = f"import socket; print(socket.socket(socket.AF_UNIX).connect_ex({name!r}))"
        command = MACHINES["bubblewrap"].confine(policy, [sys.executable, "-c", script])
        return subprocess.check_output(command, env=env, text=True) == "0\n"

    with socket.socket(socket.AF_UNIX) as dummy:
        dummy.bind(name)
        dummy.listen()
        assert not connects("read-only") and not connects("workspace-write")
        assert connects("workspace-write", revealed=[str(tmp_path / name)]) and connects("danger-full-access")


def test_landlock_refuses_a_hidden_file_in_a_writable_folder(top):
    with pytest.raises(CallError, match=r"Landlock cannot protect .*\.env"):
        MACHINES["landlock"].confine(Policy("workspace-write", top, hidden=hide(top, ".env")), ["true"])


def test_seatbelts_profile_gets_a_rule_for_each_hidden_path(top, tmp_path):
    save(program := tmp_path / "sandbox-exec", '#!/bin/sh\necho "$2 $A"')
    program.chmod(0o700)
    command = [*keeper_command("hide"), str(hide(top, "./b")), program, "-p", "(version 1)"]
    said = subprocess.run(command, env={"A": "x://a:pw@b"}, capture_output=True, text=True).stdout
    rules = f'(deny file-read-data (subpath "{top}/b")) (allow file-read-data (subpath "{top}/b/.gitkeep"))'
    assert said.startswith(f"(version 1) {rules}") and "pw@" not in said
