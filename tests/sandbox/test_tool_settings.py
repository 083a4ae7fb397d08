"""A child's tools get the user's settings, and none of the credentials in them."""

import json
import os
import subprocess
import sys
import tomllib

import pytest

from dsh_subagent_templates.core.wording import hiding_wording
from dsh_subagent_templates.sandbox import Policy, secrets
from dsh_subagent_templates.sandbox.keeper.credentials import without_credentials
from tests.backends.homes import save
from tests.sandbox.test_confining import MACHINES

FILES = {
    ".npmrc": "registry=http://127.0.0.1:9/npm/\n//127.0.0.1:9/npm/:_authToken=LEAK\n",
    ".pip/pip.conf": "[global]\ntimeout = 77\n",
    ".config/pip/pip.conf": "[global]\nindex-url = http://me:LEAK@127.0.0.1:9/simple\n",
    ".gitconfig": "[user]\n\tname = Ada\n[include]\n\tpath = dotfiles/local\n",
    "dotfiles/local": '[user]\n\temail = ada@example.com\n[url "https://LEAK0123456789abcdefgh@a.example"]\nx=y\n',
    ".netrc": "machine example.com login me password LEAK\n",
    ".cargo/credentials.toml": '[registry]\ntoken = "LEAK"\n',
    ".cache/huggingface/token": "LEAK",
    ".yarnrc.yml": "nodeLinker: OPEN\n",
}
ASKING = f"""
npm config get registry; {sys.executable} -m pip config list; git config user.name; git config user.email
git config --list; cat $NETRC $HF_TOKEN_PATH; cat {" ".join(f"~/{name}" for name in FILES)} 2>/dev/null || true
"""


@pytest.fixture
def user(tmp_path, monkeypatch):
    for name, text in FILES.items():
        save(tmp_path / "user" / name, text)
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path / "user"), "PATH": os.environ["PATH"]})
    return tmp_path / "user"


@pytest.mark.parametrize(
    ("line", "left"),
    [
        ("//a.example/:_authToken=LEAK;x y", "//a.example/:_authToken="),
        ("; _auth = LEAK==", "; _auth = "),
        ('//a.example/:_password="LEAK"\r', '//a.example/:_password=""\r'),
        ('"//a.example/:_authToken" "LEAK"', '"//a.example/:_authToken" ""'),
        ("    npmAuthIdent: me:LEAK", "    npmAuthIdent: "),
        ("index-url = https://me:L/E@AK@a.example/x", "index-url = https://a.example/x"),
        ("GOPROXY=https://me:LEAK@a.example,https://me:LEAK@b.example", "GOPROXY=https://a.example,https://b.example"),
        ('url = "https://a.example/?token=LEAK&x=1"', 'url = "https://a.example/?token=&x=1"'),
        ('"@a" = { token = "LEAK", url = "https://a.example" }', '"@a" = { token = "", url = "https://a.example" }'),
        ('a = {token="LEAK",password="LEAK"}', 'a = {token="",password=""}'),
        ("  - https://a.example/t/LEAK-0123456789abcdefgh/main", "  - https://a.example/main"),
        ("\textraheader = AUTHORIZATION: basic LEAK", "\textraheader = "),
        ('\thelper = "!f() { echo password=LEAK; }; f"', '\thelper = "!f() { echo password=; }; f"'),
        ("mavenPassword=LEAK \\\n  LEAK\nnext=1", "mavenPassword=\nnext=1"),
        ("key=-----BEGIN PRIVATE KEY-----\\nLEAK", "key="),
        ('BUNDLE_GEMS__EXAMPLE__COM: "me:LEAK"', 'BUNDLE_GEMS__EXAMPLE__COM: ""'),
        ("<password>LEAK</password><id>a</id>", "<password></password><id>a</id>"),
        ("<name>Private-Token</name>\n<value>LEAK</value>", "<name>Private-Token</name>\n<value></value>"),
        ('<add key="ClearTextPassword" value="LEAK" />', '<add key="ClearTextPassword" value="" />'),
    ],
)
def test_a_credential_goes_and_the_rest_of_its_line_stays(line, left):
    assert without_credentials(f"a = 1\n{line}\nb = 2\n") == f"a = 1\n{left}\nb = 2\n"


@pytest.mark.parametrize(
    "line",
    [
        "//a.example/:_authToken=${NPM_TOKEN}",
        'npmAuthToken: "${NPM_TOKEN}"',
        "always-auth=true",
        "@secret:registry=http://registry:4873/@scope/",
        "index-url = https://me:${PASSWORD}@a.example",
        '[url "ssh://git@example.com:22/"]',
        "\tsigningkey = ABCDEF",
        'BUNDLE_BUILD__PG: "--with-pg-config=/usr/bin"',
        "<password>${env.PASSWORD}</password>",
        "password =",
    ],
)
def test_a_line_with_no_credential_stays(line):
    assert without_credentials(f"{line}\nb = 2\n") == f"{line}\nb = 2\n"


def test_toml_and_json_stay_valid():
    values = ["LEAK", 'LE"AK', "LE\\AK", "LEAK # x", "LE'AK"]
    for text in map(json.dumps, values):
        assert tomllib.loads(without_credentials(f"token = {text} # mine\nb = 2")) == {"token": "", "b": 2}
        assert json.loads(without_credentials(f'{{"token":{text},"b":2}}')) == {"token": "", "b": 2}


@pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])
def test_real_tools_keep_their_registries_and_get_no_credential(user, tmp_path, kind):
    (work := tmp_path / "work").mkdir()
    policy = Policy("read-only", work, hidden=secrets.secrets(copies=tmp_path / "copies"))
    command = MACHINES[kind].confine(policy, ["sh", "-ec", ASKING])
    done = subprocess.run(command, cwd=work, env=os.environ, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and "LEAK" not in done.stdout
    kept = ["http://127.0.0.1:9/npm/", "global.index-url='http://127.0.0.1:9/simple'", "global.timeout='77'"]
    assert {*kept, "Ada", "ada@example.com", "nodeLinker: OPEN"} <= set(done.stdout.splitlines())
    # A mount also serves the tools that take no variable.
    assert ("registry=http://127.0.0.1:9/npm/" in done.stdout) == (kind == "bubblewrap")


def test_reveal_gives_the_file_back_and_a_hide_leaves_no_copy(user, tmp_path):
    hidden, file = secrets.secrets(copies=tmp_path / "copies"), str(user / ".npmrc")
    assert file in hidden.find().copies and "NPM_CONFIG_USERCONFIG" in hidden.find().variables
    for found, hides in [(hidden.adding(revealed=[file]).find(), False), (hidden.adding(written=[file]).find(), True)]:
        assert found.hides(file) == hides and file not in found.copies
        assert "NPM_CONFIG_USERCONFIG" not in found.variables
    assert "`reveal: [~/.npmrc]`" in hiding_wording.after_failure("npm error code E401", [])


def test_the_file_that_a_variable_names_is_the_one_that_the_tool_gets(user, tmp_path):
    save(named := tmp_path / "work.npmrc", "registry=http://127.0.0.1:9/work/\n_auth=LEAK\n")
    os.environ["NPM_CONFIG_USERCONFIG"] = str(named)
    found = secrets.secrets(copies=tmp_path / "copies").find()
    assert found.hides(str(named)) and found.hides(str(user / ".npmrc"))
    assert found.variables["NPM_CONFIG_USERCONFIG"] == found.copies[str(named)]
