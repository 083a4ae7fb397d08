"""Templates and calls for isolated children on a real DSH."""

import sys

from dsh_subagent_templates.testing import Call
from tests.checkouts.repos import Repo
from tests.stage import template

# Fails until there is a file `good`, and shows what it could see and do.
CHECK = """
import os, pathlib, sys, time
print("in", os.getcwd(), "given", sys.argv[1:], "keys", [name for name in os.environ if "KEY" in name])
if pathlib.Path("hang").exists():
    pathlib.Path("hanging").touch()
    time.sleep(600)
if pathlib.Path("escape").exists():
    pathlib.Path(pathlib.Path("escape").read_text().strip()).touch()
sys.exit(0 if pathlib.Path("good").exists() else "no file is good")
"""
VERIFY = [sys.executable, "-I", "-c", CHECK, "$HOME; *"]
CONFIG = {
    "templates": [
        template("plain"),
        template("coder", isolation="worktree"),
        template("forked", isolation="worktree", backend="fork"),
        template("checked", isolation="worktree", verify=VERIFY),
        template("single", isolation="worktree", verify=["sh", "one.sh"]),
        template("hopeless", isolation="worktree", verify=["no-such-program"]),
        template("in-place", verify=VERIFY, verifySeconds=3),
        template("typed", verify=VERIFY, outputSchema={"type": "object", "required": ["n"]}),
        template("thrifty", isolation="worktree", verify=VERIFY, budget={"steps": 2}),
    ],
    "maxActiveSubagents": 8,
    "maxDepth": 2,
    "noticeBatchMs": 0,
}


def bash(command):
    return Call("bash", command=command, description="Run it")


def merge(name):
    return Call("merge_subagent", name=name)


def delete(*names):
    return Call("delete_subagent", names=list(names))


def checkout_of(child):
    return Repo(
        child.host.wait_until(lambda: child.id in child.host.session_ids() and child.host.header(child.id))["cwd"]
    )


def finish(parent, name, template, *replies, **arguments):
    """Delegate in the foreground. Returns the report and the child."""
    call = parent.stage.delegate(name, template, *replies, background=False)
    call.arguments.update(arguments)
    report = parent.call(call)
    assert report.startswith("subagent "), report
    return report, parent.child(call)


def tool_results(child):
    return [message.text for message in child.stage.requests(child.prompt)[-1].messages if message.role == "tool"]
