"""The one way in which a tree of processes ends."""

import asyncio
import os
import subprocess

import psutil
import pytest

from dsh_subagent_templates.sandbox import kept, kill_tree
from tests.support import processes, wait_until

# Leaves its group and its session, and ignores a polite request.
STRAY = """setsid sh -c 'trap "" TERM; echo $$; exec sleep 600' &"""


@pytest.mark.parametrize("exits", [True, False])
async def test_a_process_that_left_its_session_and_its_parent_ends_with_the_command(tmp_path, exits):
    script = f"({STRAY}); until [ -e go ]; do sleep 0.01; done; kill -USR1 $$"
    async with kept(["sh", "-c", script], tmp_path, os.environ, stdout=subprocess.PIPE, stderr=1) as command:
        stray = psutil.Process(int(await command.stdout.readline()))
        if exits:
            (tmp_path / "go").touch()
            assert await asyncio.wait_for(command.wait(), 30) == -10
    assert not processes.alive(stray)


def test_without_a_keeper_descendants_in_other_sessions_are_killed_too():
    with subprocess.Popen(["sh", "-c", f"{STRAY} wait"], stdout=subprocess.PIPE, start_new_session=True) as leader:
        stray = psutil.Process(int(leader.stdout.readline()))
        kill_tree(leader.pid)
    assert leader.returncode == -9
    wait_until(lambda: not processes.alive(stray), 10)
