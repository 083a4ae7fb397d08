"""Small context windows, on a server that enforces the window and the cap on a reply."""

import json
import re
from pathlib import Path

import pytest

from dsh_subagent_templates.profile.routes import LEAST_WINDOW
from dsh_subagent_templates.testing import Call
from tests.local_model.servers import BYTES_PER_TOKEN, Window, llama_cpp_list, serve_pages, sums_up

pytestmark = pytest.mark.slow

WINDOW = 16_384
LINES = 8400
NOTES = "A real summary takes some hundreds of tokens. " * 50
FINDINGS = "A real answer takes some hundreds of tokens too. " * 50


def write_book(folder):
    text = "".join(f"Line {n:05} says that the quick brown fox jumps over the lazy dog again.\n" for n in range(LINES))
    (folder / "book.txt").write_text(text)


class Reader:
    """A parent that delegates, and a child that reads the book to its end. Both know only what a request holds."""

    def __init__(self, template):
        self.template, self.lines, self.bytes_read, self.summaries = template, set(), 0, 0

    def __call__(self, request):
        if sums_up(request):
            self.summaries += 1
            return NOTES
        if "ask_parent" not in request.tools:
            task = Call("subagent", template=self.template, prompt="Read it.", name="r", run_in_background=False)
            return f"Heard: {request.results[0]}" if request.results else task
        if not request.results:
            return Call("read", file_path="book.txt")
        [page] = request.results
        self.lines |= set(map(int, re.findall(r"Line (\d{5}) says .* again\.", page)))
        self.bytes_read += len(page)
        more = re.search(r"Use offset=(\d+) to continue", page)
        return Call("read", file_path="book.txt", offset=int(more[1])) if more else f"{FINDINGS}The end."

    def check(self, server, answer):
        assert server.faults == []
        assert 'Heard: subagent "r" finished.' in answer and f"{FINDINGS}The end." in answer
        assert self.lines == set(range(LINES)) and self.bytes_read > 10 * WINDOW * BYTES_PER_TOKEN
        assert self.summaries >= 10


def add_local(command, model, window, *options):
    serve_pages(model, {"/local/v1/models": llama_cpp_list("small", window)})
    command("models", "add", "local", "--base-url", f"{model.url}/local/v1", "--default", *options)


def web_on_local(dsh, command, model, window):
    host = dsh(start=False)
    add_local(command, model, window, "--profile", "web")
    return host.start()


def answer_in_web(host, text):
    session = host.create_session()
    host.prompt(session, text)
    [end] = host.wait_until(lambda: host.log(session, "turn/end"), 200)
    assert end["data"]["reason"] == {"kind": "completed"}
    return host.log(session, "assistant/message")[-1]["data"]["message"]["content"][0]["text"]


@pytest.mark.sampled
def test_a_child_on_a_16k_window_reads_ten_times_that_much_under_run(command, model):
    add_local(command, model, WINDOW)
    write_book(command.workspace)
    model.script = server = Window(WINDOW, reader := Reader("explorer"))

    reader.check(server, command("run", "Have the book read.").stdout)


@pytest.mark.sampled
def test_a_child_on_a_16k_window_reads_ten_times_that_much_in_web(dsh, command, model):
    host = web_on_local(dsh, command, model, WINDOW)
    write_book(host.workspace)
    model.script = server = Window(WINDOW, reader := Reader("worker"))

    reader.check(server, answer_in_web(host, "Have the book read."))


@pytest.mark.sampled
def test_a_parent_on_a_16k_window_hears_many_long_answers_in_web(dsh, command, model):
    host = web_on_local(dsh, command, model, WINDOW)
    heard = set()

    def script(request):
        if sums_up(request):
            return NOTES
        if "ask_parent" in request.tools:
            return f"Report {request.prompt} {FINDINGS * 4}"
        heard.update(re.findall(r"Report (\d+)", request.new_text))
        if request.results or request.step:
            return "Noted."
        return [Call("subagent", template="explorer", prompt=n, name=n, run_in_background=True) for n in "1234"]

    model.script = server = Window(WINDOW, script)
    session = host.create_session()
    host.prompt(session, "Ask four.")
    host.wait_until(lambda: len(heard) == 4 or server.faults)
    host.prompt(session, f"Now this. {FINDINGS * 2}")
    model.wait_for(lambda request: "Now this." in request.new_text and not sums_up(request))

    assert server.faults == [] and any(map(sums_up, model.requests))
    assert {end["data"]["reason"]["kind"] for end in host.wait_for_turns(session)} == {"completed"}


@pytest.mark.sampled
def test_long_results_of_one_step_share_the_room_and_say_where_the_rest_is(command, model):
    add_local(command, model, WINDOW)
    (command.workspace / "wide.txt").write_text("汉字与字母 and letters\n" * 3000)
    calls = [Call("bash", command="seq 20000", description="Count"), *[Call("read", file_path="wide.txt")] * 4]
    model.script = server = Window(WINDOW, lambda r: NOTES if sums_up(r) else "Done." if r.results else calls)

    command("run", "--template", "worker", "Look.")

    counted, *pages = model.requests[-1].results
    assert server.faults == [] and len(pages) == 4 and all("Use offset=" in page for page in pages)
    assert "\n20000" in counted and "middle is left out" in counted
    assert "\n19000\n" in Path(re.search(r"The whole result is in (.*)\]", counted)[1]).read_text()


@pytest.mark.sampled
def test_the_least_window_holds_the_web_apps_first_request_and_a_reply(dsh, command, model):
    host = web_on_local(dsh, command, model, LEAST_WINDOW)
    model.script = Window(LEAST_WINDOW, lambda request: FINDINGS)

    assert answer_in_web(host, "Hello.") == FINDINGS
    assert {"workflow", "schedule_create"}.isdisjoint(model.requests[0].tools) and "bash" in model.requests[0].tools


def test_a_first_request_that_does_not_fit_is_refused_and_not_sent(command, model):
    add_local(command, model, WINDOW)

    ran = command("run", "A very long task. " * 2000, "--json", status=1)

    assert json.loads(ran.stdout)["outcome"] == "failed" and model.requests == []
    assert "local/small has a context window of 16,384 tokens" in ran.stdout and "models add" in ran.stdout


@pytest.mark.sampled
@pytest.mark.parametrize(("own_policy", "compacts"), [(False, False), (True, True)])
def test_a_middling_window_is_used_to_the_full_unless_the_user_has_a_policy(command, model, own_policy, compacts):
    if own_policy:
        command.write_patch("- id: compaction-basic\n  config: {headroomTokens: 65000}\n")
    add_local(command, model, 128_000)
    write_book(command.workspace)
    pages = iter(Call("read", file_path="book.txt", offset=1 + 90 * n, limit=90) for n in range(25))
    model.script = Window(128_000, lambda request: NOTES if sums_up(request) else next(pages, "Done."))

    command("run", "Read.")

    assert any(map(sums_up, model.requests)) == compacts and "workflow" in model.requests[0].tools
