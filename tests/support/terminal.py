"""The command on a terminal of its own, with a person at the keyboard."""

import fcntl
import os
import re
import struct
import subprocess
import sys
import termios
import threading
from contextlib import contextmanager, suppress

from . import processes, wait_until

# The leader of a session takes the first terminal that it opens for its own.
_LOGIN = "import os, sys; os.close(os.open(os.ttyname(2), os.O_RDWR)); os.execv(sys.argv[1], sys.argv[1:])"
_STYLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Terminal:
    def __init__(self, master, process):
        self.process, self.raw = process, b""
        self._master, self._seen = master, 0
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def text(self):
        """All that was ever drawn, without colours and cursor movements."""
        return _STYLE.sub("", self.raw.decode(errors="replace")).replace("\r\n", "\n")

    def expect(self, pattern):
        """Waits for this after the last match, and returns all that came in between."""
        match = wait_until(lambda: re.compile(pattern).search(self.text, self._seen), explain=lambda: self.text[-3000:])
        passed, self._seen = match.string[self._seen : match.end()], match.end()
        return passed

    def type(self, keys):
        os.write(self._master, keys.encode())

    def finish(self, status=0):
        """Returns standard output, which is a pipe."""
        stdout = self.process.stdout.read()
        self._reader.join(60)
        assert self.process.wait(60) == status and "Traceback" not in self.text, self.text[-3000:]
        return stdout

    def _read(self):
        with suppress(OSError):
            while data := os.read(self._master, 65536):
                self.raw += data


@contextmanager
def on_terminal(command, *args, piped=None, program=(sys.executable, "-m", "dsh_subagent_templates")):
    """`piped` is text for standard input, in place of the keyboard."""
    master, slave = os.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 40, 160, 0, 0))
    with subprocess.Popen(
        [sys.executable, "-c", _LOGIN, *program, *args],
        stdin=slave if piped is None else subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=slave,
        cwd=command.workspace,
        env={**command.env, "TERM": "xterm"},
        encoding="utf-8",
        start_new_session=True,
    ) as process:
        os.close(slave)
        try:
            if piped is not None:
                process.stdin.write(piped)
                process.stdin.close()
            yield Terminal(master, process)
        finally:
            if process.poll() is None:
                processes.kill_all([*processes.descendants(process.pid), process])
            os.close(master)
