"""Running the command that checks a child's work."""

import asyncio
import os
import subprocess
import sys

import psutil
import pytest

from dsh_subagent_templates.checkouts import Verdict, verify
from tests.support import processes, wait_until

ENV = {"PATH": os.environ["PATH"]}
LINGERING = ["sh", "-c", "sleep 600 & echo $! > pid.tmp; mv pid.tmp pid; echo started; [ $0 = leave ] || wait"]


def wait_until_gone(folder):
    def gone():
        try:
            return not processes.alive(psutil.Process(int((folder / "pid").read_text())))
        except psutil.NoSuchProcess:
            return True

    wait_until(gone)


async def test_it_runs_without_a_shell_in_the_folder(tmp_path):
    show = [sys.executable, "-c", "import os, sys; print(os.getcwd(), sys.argv[1], repr(sys.stdin.read()))", "$HOME; *"]
    assert await verify(show, tmp_path, ENV, 60) == Verdict(True, "exited with status 0", f"{tmp_path} $HOME; * ''")


async def test_a_failure_gives_the_end_of_both_streams(tmp_path):
    verdict = await verify(["sh", "-c", r"seq 200000; printf 'bad \377' >&2; exit 3"], tmp_path, ENV, 60)
    assert (verdict.passed, verdict.ending) == (False, "exited with status 3")
    assert verdict.output.endswith("200000\nbad \ufffd")
    assert len(verdict.output) <= 4000


@pytest.mark.slow
@pytest.mark.parametrize(("misses", "tries", "passed"), [(1, 2, True), (9, 3, False)])
async def test_a_sandbox_that_missed_a_file_is_set_up_again(tmp_path, misses, tries, passed):
    covering = 'exec bwrap --ro-bind / / --ro-bind /dev/null "$PWD/moved" true'
    script = f"echo >> tries; test $(wc -l < tries) -gt {misses} && touch moved; {covering}"
    assert (await verify(["sh", "-c", script], tmp_path, ENV, 60)).passed == passed
    assert (tmp_path / "tries").read_text() == "\n" * tries


async def test_a_command_that_cannot_start_fails_with_the_cause(tmp_path):
    verdict = await verify(["no-such-program"], tmp_path, ENV, 60)
    assert not verdict.passed
    assert "no-such-program" in verdict.ending


@pytest.mark.parametrize(
    ("how", "seconds", "ending"), [("leave", 60, "exited with status 0"), ("stay", 2, "did not finish within 2 s")]
)
async def test_nothing_that_it_started_outlives_it(tmp_path, how, seconds, ending):
    assert await verify([*LINGERING, how], tmp_path, ENV, seconds) == Verdict(how == "leave", ending, "started")
    wait_until_gone(tmp_path)


async def test_cancelling_ends_it(tmp_path):
    task = asyncio.create_task(verify(LINGERING, tmp_path, ENV, 600))
    await asyncio.to_thread(wait_until, (tmp_path / "pid").exists)
    task.cancel()
    await asyncio.wait([task])
    wait_until_gone(tmp_path)


def test_it_dies_with_us(tmp_path):
    code = "import asyncio, os, sys; from dsh_subagent_templates.checkouts import verify;"
    code += "asyncio.run(verify(sys.argv[1:], '.', os.environ, 600))"
    with subprocess.Popen([sys.executable, "-c", code, *LINGERING], cwd=tmp_path) as owner:
        wait_until((tmp_path / "pid").exists)
        owner.kill()
    wait_until_gone(tmp_path)
