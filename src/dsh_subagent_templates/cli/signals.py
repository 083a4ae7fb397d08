"""The signals that stop a task."""

import signal


def stop_signals() -> tuple[signal.Signals, ...]:
    """Under `nohup` the hang-up is ignored from the start, and stays so."""
    outlives_terminal = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    return (signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * (not outlives_terminal))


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

    for number in stop_signals():
        signal.signal(number, stop)


def ignore_signals() -> None:
    """Ignores the stop signals, for when only the printing of the result is left."""
    for number in stop_signals():
        signal.signal(number, lambda *_: None)
