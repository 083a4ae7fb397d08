"""Scratch environments, and finding the processes that were started in one."""

import os
from contextlib import suppress

import psutil


def scratch_env(root):
    """Enough to run programs, with nothing of this machine's user in it."""
    (root / "user").mkdir(parents=True, exist_ok=True)
    return {"PATH": os.environ["PATH"], "HOME": str(root / "user"), "LANG": "C.UTF-8"}


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def fact(process, name):
    """Such as its `name` or `cmdline`. Empty for a process that has ended, as any may between a listing and this."""
    try:
        return getattr(process, name)()
    except psutil.Error:
        return ""


def runs(process, module):
    return module in fact(process, "cmdline")


def named(among, name):
    return [process for process in among if fact(process, "name") == name and alive(process)]


def descendants(pid):
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
