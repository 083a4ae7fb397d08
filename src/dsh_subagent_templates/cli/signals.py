"""The signals that stop a task."""

import signal

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Signalled(BaseException):
    def __init__(self, number: int) -> None:
        self.name = signal.Signals(number).name
        self.status = 128 + number
        """The exit status, as a shell would report it."""


def raise_on_signals() -> None:
    """Makes the stop signals raise `Signalled`, until an event loop takes them over."""

    def stop(number: int, _: object) -> None:
        ignore_signals()
        raise Signalled(number)

    for number in STOP_SIGNALS:
        signal.signal(number, stop)


def ignore_signals() -> None:
    """Ignores the stop signals, for when only the printing of the result is left."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
