"""The shipped balance script, against a local stand-in for DeepSeek's endpoint."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from dsh_subagent_templates.core.children.pools import Reading

BALANCES = [{"currency": "USD", "total_balance": "2.50"}, {"currency": "CNY", "total_balance": "110.00"}]


@pytest.fixture
def script():
    account = {"is_available": True, "balance_infos": BALANCES}

    class Endpoint(BaseHTTPRequestHandler):
        def do_GET(self):
            known = (self.path, self.headers["Authorization"]) == ("/user/balance", "Bearer dummy")
            self.send_response(200 if known else 401)
            self.end_headers()
            self.wfile.write(json.dumps(account).encode())

    def run(*args, key="dummy"):
        url = f"http://127.0.0.1:{server.server_port}/"
        command = [sys.executable, "-m", "dsh_subagent_templates.deepseek_balance", "--base-url", url, *args]
        return subprocess.run(command, env={"DEEPSEEK_API_KEY": key}, capture_output=True, text=True)

    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        run.account = account
        yield run
        server.shutdown()


def test_it_prints_a_reading(script):
    assert Reading.model_validate_json(script().stdout) == Reading(remaining=110)
    assert json.loads(script("--currency", "usd", "--capacity", "10").stdout) == {"remaining": 2.5, "capacity": 10}


def test_an_account_that_cannot_be_used_has_nothing_left(script):
    script.account["is_available"] = False
    assert json.loads(script().stdout) == {"remaining": 0}


@pytest.mark.parametrize(
    ("args", "key", "cause"),
    [([], "wrong", "401"), ([], "", "Set DEEPSEEK_API_KEY"), (["--currency", "EUR"], "dummy", "only in USD, CNY")],
)
def test_a_failure_names_its_cause(script, args, key, cause):
    done = script(*args, key=key)
    assert (done.returncode, done.stdout) == (1, "") and cause in done.stderr and "Traceback" not in done.stderr
