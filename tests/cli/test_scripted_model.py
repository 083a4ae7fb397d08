import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from dsh_subagent_templates.testing import Call, Reply, ScriptedModel, Tally


def send(model, text, path="/p/v1/messages", **extra):
    connection = http.client.HTTPConnection(model.url.removeprefix("http://"), timeout=60)
    body = {"model": "m", "messages": [{"role": "user", "content": text}], **extra}
    connection.request("POST", path, json.dumps(body))
    return connection


def ask(model, text, path="/p/v1/messages"):
    connection = send(model, text, path)
    response = connection.getresponse()
    answer = json.load(response)
    connection.close()
    return response.status, answer


def test_two_hundred_requests_are_open_at_once(model):
    everyone = threading.Barrier(200, timeout=60)

    def echo(request):
        everyone.wait()
        return request.prompt

    model.script = echo
    with ThreadPoolExecutor(200) as pool:
        answers = list(pool.map(lambda n: ask(model, str(n))[1]["content"][0]["text"], range(200)))
    assert answers == [str(n) for n in range(200)]


def test_a_client_that_vanishes_is_no_error(model, capfd):
    closed = threading.Event()

    def endless():
        try:
            while True:
                yield "more"
        finally:
            closed.set()

    model.script = lambda request: Reply(endless())
    connection = send(model, "go", stream=True)
    with connection.getresponse() as response:
        assert any(b"more" in line for line in response)
    connection.close()
    assert closed.wait(60)
    model.script = lambda request: "still here"
    assert ask(model, "again")[0] == 200 and capfd.readouterr().err == ""


def test_plain_requests_get_plain_json_in_their_dialect(model):
    model.script = lambda request: Reply(request.provider, Call("f", name="n"), output_tokens=7)
    _, message = ask(model, "hi", "/one/v1/messages?beta=true")
    _, completion = ask(model, "hi", "/two/v1/chat/completions")
    assert (message["content"][0]["text"], message["content"][1]["input"]) == ("one", {"name": "n"})
    assert completion["choices"][0]["message"]["content"] == "two"
    assert message["usage"]["output_tokens"] == completion["usage"]["completion_tokens"] == 7
    assert ask(model, "hi", "/elsewhere")[0] == 404


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", ["messages", "chat/completions", "responses"])
def test_usage_is_counted_by_route_in_every_dialect(model, path, stream):
    replies = [Reply("a", input_tokens=1, cached_tokens=20, cache_write_tokens=300), Reply("no", status=500), "b"]
    model.script = lambda request: replies.pop(0)
    for provider in "ppq":
        with closing(send(model, "hi", f"/{provider}/v1/{path}", input="hi", stream=stream)) as connection:
            connection.getresponse().read()
    assert model.usage == {"p/m": Tally(1, 20, 300, 5), "q/m": Tally(fresh_input=10, output=5)}


def test_usage_that_a_client_never_got_is_not_counted(model):
    hung_up, handlers = threading.Event(), []

    def late():
        handlers.append(threading.current_thread())
        yield "Half"
        hung_up.wait(60)

    model.script = lambda request: Reply(late())
    with closing(send(model, "go", stream=True)) as connection, connection.getresponse() as response:
        assert any(b"Half" in line for line in response)
    hung_up.set()
    handlers[0].join(60)
    assert model.usage == {"p/m": Tally(fresh_input=10)}


@pytest.mark.parametrize(("script", "error"), [(lambda _: 1 / 0, ZeroDivisionError), (lambda _: None, TypeError)])
def test_a_faulty_script_fails_the_test_that_owns_it(script, error):
    with pytest.raises(error), ScriptedModel(script) as model:
        assert ask(model, "hi")[0] == 400


def test_a_reminder_is_context_unless_it_carries_the_users_message(model):
    steered = "<system-reminder>\nThe user sent a new message while you were working:\nStop.\n</system-reminder>"
    ask(model, [{"type": "text", "text": text} for text in ("<system-reminder>\nRules.</system-reminder>", steered)])
    assert model.requests[0].new_text == steered


def test_waiting_in_vain_shows_what_did_arrive(model):
    ask(model, "something else")
    with pytest.raises(TimeoutError, match="something else"):
        model.wait_for(lambda request: request.prompt == "this", timeout=0.01)
