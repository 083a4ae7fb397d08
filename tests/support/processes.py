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


def runs(process, module):
    try:
        return module in process.cmdline()
    except psutil.Error:
        return False


def descendants(pid):
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
