"""`models` and `models add`."""

import json
import re
import shlex
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from dsh_subagent_templates.cli import app
from dsh_subagent_templates.core.errors import ConfigError
from dsh_subagent_templates.profile.layout import Profile
from dsh_subagent_templates.testing import Call
from tests.files.samples import claude
from tests.local_model.servers import dead_address, llama_cpp_list, serve_pages

DOCS = Path(__file__).parents[2] / "docs"
URL = "http://127.0.0.1:8080/v1"


@pytest.fixture
def add():
    """The command's arguments, for a server that is down."""
    with dead_address() as url:
        yield ("models", "add", "local", "--base-url", url, "--model", "qwen3")


def block(kind, page="models.md"):
    return re.search(rf"^```{kind}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)[1]


def rows(file):
    return {row["id"]: row["config"] for row in YAML(typ="safe").load(file.read_text())}


def local(world):
    return rows(Profile(world.home).patch_file)["llm-pi-ai"]["providers"]["local"]


def delegating(template):
    call = Call("subagent", name="Scout", template=template, prompt="Look around.", run_in_background=False)
    return lambda r: "One file." if "ask_parent" in r.tools else f"Heard: {r.results[0]}" if r.results else call


@pytest.fixture
def keyless(command):
    del command.env["DEEPSEEK_API_KEY"], command.env["SCRIPTED_MODEL_API_KEY"]
    return command


@pytest.mark.slow
@pytest.mark.sampled
def test_the_manuals_two_lines_work_from_an_empty_home_with_no_key(keyless, model):
    model.script = delegating("explorer")
    serve_pages(model, {"/local/v1/models": llama_cpp_list("qwen3", 32768)})
    assert not keyless.home.exists()
    added, ran = (
        keyless(*shlex.split(line)[1:]) for line in block("sh").replace(URL, f"{model.url}/local/v1").splitlines()
    )
    assert "It is the default." in added.stdout and added.stderr == ""
    assert "Heard:" in ran.stdout and "One file." in ran.stdout
    assert [(request.provider, request.model) for request in model.requests] == [("local", "qwen3")] * 3
    written = Profile(keyless.home).patch_file.read_text().replace(f"{model.url}/local/v1", URL)
    assert YAML(typ="safe").load(written) == YAML(typ="safe").load(block("yaml", "cli.md"))

    # DeepSeek's prices change with the hour.
    shown, printed = (re.sub(r" [\d.]+", " N", it).split() for it in (block("console"), keyless("models").stdout))
    assert printed == shown[3:]
    assert "$0.00" in keyless("run", "Again.", "--max-cost", 1).stderr


@pytest.mark.slow
@pytest.mark.sampled
def test_each_api_a_key_a_window_and_an_imported_agents_model_reach_the_server(keyless, model):
    config = {"importFrom": ["claude-code"], "prices": {"paid": {"input": 2, "output": 8}}}
    keyless.write_patch(f"- id: subagent-templates\n  config: {json.dumps(config)}\n")

    def add(*arguments):
        assert CliRunner().invoke(app, ["models", "add", "--home", str(keyless.home), *arguments]).exit_code == 0

    add("top", "--base-url", f"{model.url}/top/v1/messages", "--model", "big", "--default")
    add("next", "--base-url", f"{model.url}/next/v1", "--model", "mid", "--api", "openai-responses")
    add("paid", "--base-url", f"{model.url}/paid/v1", "--model", "tiny", "--context-window", "32000")
    add("paid", "--base-url", f"{model.url}/paid/v1", "--model", "tiny", "--key-env", "PAID_KEY")
    keyless.env["PAID_KEY"] = "dummy"
    (folder := keyless.workspace / ".claude/agents").mkdir(parents=True)
    # The user's own agents are first read while DSH is still starting.
    (own := Path(keyless.env["HOME"], ".claude/agents")).mkdir(parents=True)
    (own / "a.md").write_text(claude("model: Tiny", "a"))
    (folder / "b.md").write_text(claude("model: next/mid", "b"))
    calls = iter(Call("subagent", name=it, template=it, prompt="Go.", run_in_background=False) for it in "ab")
    model.script = lambda request: "Done." if "ask_parent" in request.tools else next(calls, "All done.")

    ran = keyless("run", "Ask both.")
    assert "modelAliases" not in ran.stderr
    assert [f"{it.provider}/{it.model}" for it in model.requests] == [
        "top/big",
        "paid/tiny",
        "top/big",
        "next/mid",
        "top/big",
    ]
    paid = model.requests[1]
    assert paid.headers["authorization"] == "Bearer dummy"
    assert 0 < (paid.body.get("max_completion_tokens") or paid.body["max_tokens"]) <= 8000

    listed = {it["model"]: it for it in json.loads(keyless("models", "--json").stdout)["routes"]}
    assert listed["tiny"] == {
        "provider": "paid",
        "model": "tiny",
        "default": False,
        "keyEnv": "PAID_KEY",
        "key": "set",
        "price": {"input": 2, "output": 8},
    }
    assert (listed["big"]["default"], listed["big"]["key"], listed["big"]["price"]) == (True, "none", None)
    assert listed["deepseek-flash"]["key"] == "missing" and listed["deepseek-flash"]["price"]["input"] > 0


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_every_line_that_was_there_stays(world, add, ending):
    before = (
        "# Mine.\n- id: llm-pi-ai   # providers\n  config:\n    providers:\n      far:\n"
        "        baseURL: !!js process.env.FAR\n        models: [ {id: 'x'} ]\n\n"
        "- id: subagent-templates\n  config: {maxDepth: 0x2}\n"
    ).replace("\n", ending)
    file = world.configure(before)
    assert world.run(*add, "--default").exit_code == 0
    after = iter(file.read_bytes().decode().splitlines(keepends=True))
    assert all(line in after for line in before.splitlines(keepends=True))
    once = file.read_bytes()
    assert world.run(*add, "--default").exit_code == 0 and file.read_bytes() == once


def test_adding_again_keeps_the_models_and_never_moves_a_key_unasked(world, add, model):
    assert "The default is still deepseek-official/deepseek-flash" in world.run(*add).stdout
    world.run(*add[:4], f"{model.url}/v1/", "--model", "4.10", "--model", "a/b:c", "--key-env", "MY_KEY")
    expected = {
        "api": "openai-completions",
        "baseURL": f"{model.url}/v1",
        "timeoutMs": 3_600_000,
        "streamIdleTimeoutMs": 3_600_000,
        "compat": {"maxTokensField": "max_tokens"},
        "apiKeyEnv": "MY_KEY",
        "models": [{"id": "qwen3"}, {"id": "4.10"}, {"id": "a/b:c"}],
    }
    assert local(world) == expected
    error = world.run(*add).exception
    assert isinstance(error, ConfigError) and "give --key-env" in str(error) and local(world) == expected


def test_the_cap_on_a_reply_follows_the_window(world, add):
    for window, cap in [(16000, {"maxTokens": 4000}), (64000, {"maxTokens": 16000}), (200000, {})]:
        world.run(*add, "--context-window", str(window))
        assert local(world)["models"] == [{"id": "qwen3", "contextWindow": window, **cap}]


def test_a_price_joins_the_configuration_that_is_in_force(world, add):
    config = "    maxDepth: 1  # mine\n    prices:\n      local/qwen3: {input: 9, output: 9, cacheRead: 1}\n"
    outranking = world.write("home/cordis.patch.yml", f"- id: subagent-templates\n  config:\n{config}")
    world.run(*add, "--model", "big", "--price", "0.5", "2")

    price = {"input": 0.5, "output": 2}
    prices = {"local/qwen3": price | {"cacheRead": 1}, "local/big": price}
    assert rows(outranking) == {"subagent-templates": {"maxDepth": 1, "prices": prices}}
    assert "# mine" in outranking.read_text() and list(rows(Profile(world.home).patch_file)) == ["llm-pi-ai"]


def test_the_file_that_outranks_is_the_one_edited(world, add):
    home = world.write("home/cordis.patch.yml", "- id: llm-pi-ai\n  config: {providers: {}}\n")
    world.run(*add, "--default")
    assert list(rows(home)["llm-pi-ai"]["providers"]) == ["local"]
    assert list(rows(Profile(world.home).patch_file)) == ["agent-default-model"]


def test_options_before_the_subcommand_count(world, add):
    world.run("models", "--home", world.root / "other", "--profile", "web", *add[1:])
    assert "llm-pi-ai" in rows(Profile(world.root / "other", "web").patch_file) and not world.home.exists()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("My Server", (), "lowercase letters"),
        ("deepseek-official", (), "is built in"),
        ("local", ("--base-url", "localhost:8080"), "such as http://"),
        ("local", ("--base-url", "http://127.0.0.1:port"), "such as http://"),
        ("local", ("--base-url", "http://me:s3cret@127.0.0.1/v1"), "leave out the password"),
        ("local", ("--key-env", "sk-s3cret"), "not the key itself"),
        ("local", ("--key-env", "gsk_s3cretAbc"), "not the key itself"),
        ("local", ("--model", " "), "the name that the server has"),
        ("local", ("--context-window", "32"), "--context-window"),
        ("local", ("--price", "-1", "2"), "US dollars"),
        ("local", ("--price", "1", "nan"), "US dollars"),
        ("local", ("--price", "1", "2", "-1"), "US dollars"),
        ("local", ("--api", "ollama"), "openai-completions"),
    ],
)
def test_a_wrong_argument_writes_nothing_and_shows_no_secret(world, add, name, options, message):
    result = world.run("models", "add", name, *add[3:], *options)
    assert result.exit_code == 2 and message in result.output and "s3cret" not in result.output
    assert not world.home.exists()


@pytest.mark.parametrize("providers", ["[", "!!js mine()", "{local: {displayName: From the catalogue}}"])
def test_a_file_that_cannot_be_edited_without_a_loss_stays_as_it_is(world, add, providers):
    text = f"- id: llm-pi-ai\n  config:\n    providers: {providers}\n"
    file = world.configure(text)
    assert isinstance(world.run(*add).exception, ConfigError) and file.read_text() == text
