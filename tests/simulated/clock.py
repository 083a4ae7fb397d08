"""An event loop whose time jumps to the next timer."""

import asyncio

EPOCH = 1_800_000_000


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self):
        super().__init__()
        self._now = 1000.0
        self._selector = self

    def time(self):
        return self._now

    def select(self, timeout):
        assert timeout is not None, "everything waits, and no timer is set"
        self._now += timeout
        return []

    def run_in_executor(self, executor, function, *args):
        done = self.create_future()
        done.set_result(function(*args))
        return done

    def _process_events(self, events):
        pass

    def _write_to_self(self):
        pass
