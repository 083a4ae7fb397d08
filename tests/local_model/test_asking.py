"""`models add` asks the server. The pages here have the shapes in each server's own documentation."""

import json
import struct
import zlib

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from dsh_subagent_templates.cli import app
from dsh_subagent_templates.core.errors import CallError
from dsh_subagent_templates.profile.layout import Profile
from dsh_subagent_templates.profile.model_server import is_local
from dsh_subagent_templates.testing import Call, Reply
from tests.local_model.servers import dead_address, llama_cpp_list, serve_pages

IMAGES = {"input": ["text", "image"]}


class Adder:
    def __init__(self, home, model):
        self.home, self.url = home, f"{model.url}/v1"

    def __call__(self, *options, url=None):
        arguments = ["models", "add", "local", "--home", str(self.home), "--base-url", url or self.url, *options]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    def row(self, id_):
        return next(it["config"] for it in YAML(typ="safe").load(Profile(self.home).patch_file) if it["id"] == id_)

    @property
    def provider(self):
        return self.row("llm-pi-ai")["providers"]["local"]

    @property
    def windows(self):
        return {it["id"]: it.get("contextWindow") for it in self.provider["models"]}


@pytest.fixture
def add(tmp_path, model):
    return Adder(tmp_path / "home", model)


def listing(*ids, **fields):
    return {"object": "list", "data": [{"id": id_, "object": "model", **fields} for id_ in ids]}


def test_llama_cpp_gives_its_model_its_running_window_and_its_images(add, model):
    serve_pages(model, {"/v1/models": llama_cpp_list("a.gguf", 32768, ["text", "image"])})

    added = add("--default")
    assert "local/a.gguf (32,768 tokens, images)" in added.stdout and added.stderr == ""
    assert add.provider["models"] == [{"id": "a.gguf", "contextWindow": 32768, "maxTokens": 8192, **IMAGES}]
    assert add.row("agent-default-model") == {"provider": "local", "model": "a.gguf"}

    assert add("--model", "any-name", "--no-vision").stderr == ""
    assert add.provider["models"][1] == {"id": "any-name", "contextWindow": 32768, "maxTokens": 8192}


def test_vllm_gives_each_window_and_what_the_user_gives_outranks_it(add, model):
    serve_pages(model, {"/v1/models": listing("a", "b", owned_by="vllm", max_model_len=40960)})
    add()
    assert add.windows == {"a": 40960, "b": 40960}

    assert "only 40,960 tokens" in add("--model", "b", "--context-window", "50000").stderr
    assert "does not list c. It has a, b." in add("--model", "c").stderr
    assert add.windows == {"a": 40960, "b": 50000, "c": None}


def ollama(model, default):
    def shown(trained, *abilities, **fields):
        facts = {"general.architecture": "llama", "llama.context_length": trained}
        return {"capabilities": list(abilities), "model_info": facts, **fields}

    models = {
        "embed:latest": shown(2048, "embedding"),
        "first:latest": shown(131072, "completion", "tools"),
        "eyes:4b": shown(20000, "completion", "tools", "vision"),
        "tuned:latest": shown(131072, "completion", "tools", parameters="top_k   20\nnum_ctx    65536"),
    }
    loaded = []

    def full(body):
        return body["model"] if ":" in body["model"] else f"{body['model']}:latest"

    pages = {
        "/v1/models": listing(*models, owned_by="library"),
        "/api/show": lambda body: models.get(full(body)),
        "/api/generate": lambda body: loaded.append(full(body)) or {"done": True},
        "/api/ps": lambda _: {"models": [{"name": name, "context_length": default} for name in loaded]},
    }
    serve_pages(model, pages)
    return loaded


def test_ollama_loads_one_model_to_tell_its_default_window(add, model):
    loaded = ollama(model, 32768)

    assert "embed:latest is left out" in add().stderr
    assert add.windows == {"first:latest": 32768, "eyes:4b": 20000, "tuned:latest": 65536}
    assert loaded == ["first:latest"] and add.provider["models"][1].items() >= IMAGES.items()
    assert add("--model", "first").stderr == "" and add.windows["first"] == 32768


def test_ollamas_default_of_4k_is_refused_with_the_setting_that_mends_it(add, model):
    ollama(model, 4096)

    with pytest.raises(CallError, match=r"4,096 tokens.*OLLAMA_CONTEXT_LENGTH"):
        add("--model", "first")
    assert not add.home.exists()


def test_lm_studio_gives_the_window_of_what_is_loaded(add, model):
    instance = {"id": "up", "config": {"context_length": 20000}}
    models = [
        {"type": "llm", "key": "up", "loaded_instances": [instance], "capabilities": {"vision": True}},
        {"type": "llm", "key": "down", "loaded_instances": [], "max_context_length": 131072},
        {"type": "embedding", "key": "embed", "loaded_instances": []},
    ]
    # LM Studio answers an unknown path with status 200.
    pages = {"/v1/models": listing("down", "up", "embed"), "/api/ps": {"error": "Unexpected endpoint"}}
    serve_pages(model, {**pages, "/api/v1/models": {"models": models}})

    assert "down is left out" in add().stderr
    assert add.provider["models"] == [{"id": "up", "contextWindow": 20000, "maxTokens": 5000, **IMAGES}]
    with pytest.raises(CallError, match="until you load it"):
        add("--model", "down")
    add("--model", "down", "--context-window", "30000")
    assert add.windows == {"up": 20000, "down": 30000}


def test_a_server_that_is_down_is_an_error_only_without_a_model(add):
    with dead_address() as url:
        with pytest.raises(CallError, match=r"does not answer.*--model"):
            add(url=url)
        with pytest.raises(CallError, match="8,192 tokens cannot hold"):
            add("--model", "m", "--context-window", "8192", url=url)
        assert not add.home.exists()
        assert "262,144" in add("--model", "m", url=url).stderr and add.windows == {"m": None}


@pytest.mark.parametrize("page", [[], {"data": 3}, {"data": [1, {"id": 2}, {"id": "a\x1b[2J"}, {"id": " "}]}])
def test_a_list_in_another_shape_adds_nothing(add, model, page):
    serve_pages(model, {"/v1/models": page})
    with pytest.raises(CallError, match="lists no model"):
        add()


def test_a_key_goes_to_the_given_address_and_to_no_other(add, model, monkeypatch):
    monkeypatch.setenv("MY_KEY", "s3cret")
    asked = serve_pages(model, {"/v1/models": llama_cpp_list("m", 20000), "/moved/v1/models": "/elsewhere"})
    add("--key-env", "MY_KEY")
    add()
    with pytest.raises(CallError):
        add(url=f"{model.url}/other/v1")
    with pytest.raises(CallError, match="status 302"):
        add("--key-env", "MY_KEY", url=f"{model.url}/moved/v1")

    assert [(path, headers["authorization"]) for path, headers in asked] == [
        *[("/v1/models", "Bearer s3cret")] * 2,
        ("/other/v1/models", "Bearer none"),
        ("/moved/v1/models", "Bearer s3cret"),
    ]


def test_the_users_own_timeouts_stay_and_another_api_loses_the_caps_name(add):
    add("--model", "m")
    file = Profile(add.home).patch_file
    file.write_text(file.read_text().replace("streamIdleTimeoutMs: 3600000", "streamIdleTimeoutMs: 5000"))
    add("--model", "m", "--api", "openai-responses")

    assert add.provider["streamIdleTimeoutMs"] == 5000 and "compat" not in add.provider


def test_which_addresses_are_local():
    local = ["127.0.0.1:1", "[::1]", "localhost", "192.168.1.5", "100.100.1.1", "gpu-box", "mac.local"]
    assert [host for host in [*local, "example.com", "1.2.3.4"] if is_local(f"http://{host}/v1")] == local


def png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header, rows = struct.pack(">IIBBBBB", 32, 32, 8, 2, 0, 0, 0), (b"\0" + b"\xff\0\0" * 32) * 32
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.mark.slow
@pytest.mark.sampled
def test_images_the_cached_price_the_caps_name_and_the_timeout_reach_a_run(command, model):
    (command.workspace / "red.png").write_bytes(png())
    options = ("--model", "m", "--context-window", 16384, "--vision", "--default", "--price", 1000, 0, 100)
    command("models", "add", "local", "--base-url", f"{model.url}/local/v1", *options)
    look = Call("read_image", file_path="red.png")
    model.script = lambda request: Reply("Red." if request.step else look, input_tokens=100, cached_tokens=1000)

    ran = command("run", "--template", "explorer", "Look.")

    last = model.requests[-1]
    assert '"url": "data:image/' in json.dumps(last.body["messages"])
    assert last.body["max_tokens"] == 4096 and "max_completion_tokens" not in last.body
    assert last.headers["x-stainless-timeout"] == "3600"
    assert "$0.40" in ran.stderr
