"""What a command can do under bubblewrap, under this kernel's Landlock, and under the rules of older Landlocks."""

import json
import os
import pty
import random
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from dsh_subagent_templates.core.errors import CallError
from dsh_subagent_templates.sandbox import Machine, Policy, keeper_command
from dsh_subagent_templates.sandbox.keeper import landlock
from tests.support import machines, processes, wait_until

ATTEMPTS = Path(__file__).with_name("attempts.py")
MACHINES = {
    "bubblewrap": Machine("bubblewrap", (*keeper_command("confine"), "bubblewrap", str(shutil.which("bwrap")))),
    **{
        name: Machine("landlock", (*keeper_command("confine"), "landlock", str(min(abi, landlock.abi()))))
        for name, abi in {"landlock": 99, "landlock-5": 5, "landlock-1": 1}.items()
    },
}


@dataclass
class Box:
    machine: Machine
    root: Path

    @property
    def workspace(self):
        return self.root / "workspace"

    def start(self, *command, mode="workspace-write", env=None, **streams):
        env = processes.scratch_env(self.root) | {"TMPDIR": str(self.root / "tmp")} | (env or {})
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        line = self.machine.confine(Policy(mode, self.workspace), list(map(str, command)))
        return subprocess.Popen(line, cwd=self.workspace, env=env, text=True, start_new_session=True, **streams)

    def run(self, *command, status=0, **options):
        with self.start(*command, **options) as process:
            stdout, stderr = process.communicate(timeout=60)
        assert process.returncode == status, stdout + stderr
        return stdout if status == 0 else stderr

    def sh(self, script, **options):
        return self.run("bash", "-ec", script, **options)

    def attempts(self, folder, **options):
        return json.loads(self.run(sys.executable, "-I", ATTEMPTS, folder, **options))


@pytest.fixture(params=MACHINES)
def box(request, tmp_path):
    for name in ("workspace", "tmp"):
        (tmp_path / name).mkdir()
    return Box(MACHINES[request.param], tmp_path)


def furnished(folder):
    folder.mkdir(exist_ok=True)
    for name in ("file", "spare"):
        (folder / name).write_text("precious")
    os.setxattr(folder / "file", "user.old", b"kept")
    return folder


def state(folder):
    """Any change to a file or to its attributes moves its `ctime`."""
    return {path.name: (path.lstat().st_ctime_ns, path.lstat().st_size) for path in (folder, *folder.iterdir())}


def marked(mark):
    return [it for it in psutil.process_iter() if processes.runs(it, mark) and processes.alive(it)]


def test_nothing_changes_beside_the_workspace(box):
    outside = furnished(box.root / "workspace-of-the-parent")
    before = state(outside)
    assert [name for name, worked in box.attempts(outside).items() if worked] == []
    assert state(outside) == before


def test_nothing_changes_in_a_read_only_workspace(box):
    before = state(furnished(box.workspace))
    assert [name for name, worked in box.attempts(box.workspace, mode="read-only").items() if worked] == []
    assert state(box.workspace) == before


def test_the_same_attempts_work_inside_the_workspace(box):
    worked = box.attempts(furnished(box.workspace))
    refused = set() if box.machine.mounts else {"chattr"}
    if box.machine is MACHINES["landlock-1"]:
        refused.add("open to truncate")
    assert {name for name in worked if not worked[name]} == refused
    file = box.workspace / "file"
    assert (file.stat().st_mode & 0o777, file.stat().st_mtime_ns) == (0o750, 6)
    assert {name: os.getxattr(file, name) for name in os.listxattr(file) if name.startswith("user.")} == {
        "user.new": b"a\0b",
        "user.other": b"",
    }


def test_whatever_way_a_path_takes_only_where_it_ends_decides(box):
    outside, seeded = furnished(box.root / "outside"), random.Random(1)
    furnished(box.workspace)
    for folder in (box.workspace, outside):
        (folder / "in").symlink_to(box.workspace)
        (folder / "out").symlink_to("../outside")
        (folder / "root").symlink_to(box.root)
    steps = ["in", "out", ".", "../workspace", "../outside", "root/workspace", "root/outside"]
    paths = ["/".join([*seeded.choices(steps, k=seeded.randrange(6)), "file"]) for _ in range(60)]
    before = state(outside)
    changed = box.run("bash", "-c", 'for path; do chmod 600 "$path" && echo "$path"; done; :', "-", *paths).split()
    assert changed == [path for path in paths if (box.workspace / path).resolve().parent == box.workspace]
    box.sh("ln -s ../outside/file link; touch -h link; chown -h $UID link")
    assert state(outside) == before


def test_everyday_work_is_possible(box):
    pool = "import multiprocessing, os; os.openpty(); print(multiprocessing.Pool(1).map(abs, [-7]))"
    said = box.sh(
        f"""git init -q; printf '#!/bin/sh\\necho ran' > script; chmod +x script; ./script
        git add .; git -c user.name=T -c user.email=t@example.com commit -qm One
        tar cf "$TMPDIR/all.tar" script; mkdir copy; tar xpf "$TMPDIR/all.tar" -C copy; cp -a copy again
        mv again/script moved; ./moved; touch /dev/null; yes | head -1 >/dev/stdout
        sleep 60 & kill $!; wait $! || echo $?; timeout 0.1 sleep 60 || echo $?
        {sys.executable} -c '{pool}'"""
    )
    assert said.split() == ["ran", "ran", "y", "143", "124", "[7]"]


def test_a_command_has_a_temporary_folder_that_nobody_shares_and_that_goes(box):
    name = f"/tmp/{uuid.uuid4()}"
    box.sh(f'mkdir -p "$TMPDIR/a/b"; touch "$TMPDIR/a/b/c"; chmod 0 "$TMPDIR/a/b"; touch {name} || :')
    assert box.sh('ls -A "$TMPDIR" | grep -x a || :') == ""
    assert not Path(name).exists() and list((box.root / "tmp").iterdir()) == []


def test_programs_under_tmp_stay_in_sight(box):
    folders = [Path(f"/tmp/{uuid.uuid4()}") for _ in range(3)]
    try:
        for folder in folders:
            folder.mkdir()
            (folder / "tool").write_text('#!/bin/sh\necho found; touch "$0.new" 2>/dev/null || :')
            (folder / "tool").chmod(0o755)
        assert box.run(folders[0] / "tool") == box.run("sh", "-e", folders[1] / "tool") == "found\n"
        assert box.sh("tool", env={"PATH": f"{folders[2]}:{os.environ['PATH']}"}) == "found\n"
        assert [path.name for folder in folders for path in folder.iterdir()] == ["tool"] * 3
    finally:
        for folder in folders:
            shutil.rmtree(folder)


@pytest.mark.parametrize("place", ["/tmp", "/var/tmp"])
def test_the_sockets_of_other_programs_in_tmp_are_out_of_reach_where_the_kernel_can_do_that(box, place):
    connect = "import socket, sys; print(socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1]))"
    can = box.machine.mounts or int(box.machine.runner[-1]) >= landlock.SOCKETS_ABI
    with tempfile.TemporaryDirectory(dir=place) as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        server.listen()
        reached = box.run(sys.executable, "-Sc" + connect, f"{folder}/socket") == "0\n"
    assert reached == (place != "/tmp" or not can)


def test_another_process_cannot_be_signalled_limited_or_read(box):
    with subprocess.Popen(["sleep", "60"], env={"HIDDEN": "heron"}, start_new_session=True) as other:
        limits = psutil.Process(other.pid).rlimit(psutil.RLIMIT_NOFILE)
        tries = f"""kill {other.pid}; kill -- -{other.pid}; prlimit --pid {other.pid} --nofile=1
            cat /proc/{other.pid}/environ; : < /proc/{other.pid}/mem && echo opened; kill -KILL $PPID; echo done"""
        try:
            assert box.run("bash", "-c", tries) == "done\n"
            assert other.poll() is None and psutil.Process(other.pid).rlimit(psutil.RLIMIT_NOFILE) == limits
        finally:
            other.kill()


def test_root_keeps_no_right_that_would_lift_the_sandbox(box):
    held = int(box.sh("grep CapEff /proc/self/status").split()[1], 16)
    dac_read_search, sys_module, sys_rawio, sys_ptrace, sys_admin, mknod = 2, 16, 17, 19, 21, 27
    assert not any(held >> bit & 1 for bit in (dac_read_search, sys_module, sys_rawio, sys_ptrace, sys_admin, mknod))


@pytest.mark.parametrize("end", ["exit", signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_command(box, end):
    mark = f"600.{uuid.uuid4().int % 10**9}"
    daemon = f"""(setsid sh -c 'trap "" TERM; exec sleep {mark}' </dev/null >/dev/null 2>&1 &); read -r _"""
    with box.start("sh", "-c", daemon, stdin=subprocess.PIPE) as process:
        started = wait_until(lambda: marked(mark))
        try:
            process.stdin.close() if end == "exit" else os.killpg(process.pid, end)
            wait_until(lambda: not marked(mark) and not list((box.root / "tmp").iterdir()), 20)
        finally:
            processes.kill_all(started)


def test_the_status_and_the_variables_are_the_commands_own(box):
    box.sh("exit 7", status=7)
    box.sh("kill -KILL $$", status=137)
    names = {line.partition("=")[0] for line in box.run("env", env={"LANG": "C"}).splitlines()}
    assert names - {"PWD"} == {"PATH", "HOME", "LANG", "TMPDIR"}
    assert "no-such-program" in box.run("no-such-program", status=1 if box.machine.mounts else 127)


def test_ctrl_c_on_a_terminal_ends_the_job_and_not_the_shell(box):
    ours, theirs = pty.openpty()
    line = box.machine.confine(Policy("workspace-write", box.workspace), ["bash", "--norc", "-i"])
    seen = b""

    def shows(text):
        nonlocal seen
        seen += os.read(ours, 4096) if select.select([ours], [], [], 0)[0] else b""
        return text in seen

    env = processes.scratch_env(box.root)
    with subprocess.Popen(["setsid", "-c", *line], stdin=theirs, stdout=theirs, stderr=theirs, env=env) as shell:
        try:
            os.write(ours, b"sh -c 'echo be$0; exec sleep 60' gun\n")
            wait_until(lambda: shows(b"begun"), 20, lambda: seen)
            os.write(ours, b"\x03")
            wait_until(lambda: not processes.named(processes.descendants(shell.pid), "sleep"), 20)
            os.write(ours, b"exit 5\n")
            assert shell.wait(20) == 5
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)


def test_a_writable_folder_around_a_read_only_workspace_does_not_open_it(box):
    policy, command = Policy("read-only", box.workspace, {box.root: "write"}), ["touch", "../state", "file"]
    subprocess.run([*box.machine.runner, *policy.arguments(), *command], cwd=box.workspace, capture_output=True)
    assert list(box.workspace.iterdir()) == [] and (box.root / "state").exists() == box.machine.mounts
    if not box.machine.mounts:
        with pytest.raises(CallError, match=r"Landlock cannot protect .*workspace.* Install bubblewrap"):
            box.machine.confine(policy, command)


def test_a_sandbox_that_cannot_be_set_up_runs_nothing(box):
    status = 1 if box.machine.mounts else 127
    said = machines.without(machines.NAMESPACES, machines.LANDLOCK, run=lambda: box.sh("touch ran", status=status))
    assert said.startswith(("bwrap: ", "dsh-sandbox: ")) and not (box.workspace / "ran").exists()
