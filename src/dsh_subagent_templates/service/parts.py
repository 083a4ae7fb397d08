"""What every piece of the service works with."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..backends import Tool
from ..host.client import Host
from ..store import Store
from .prices import Prices
from .reconciler.feed import Feed
from .settings import Settings


@dataclass(frozen=True)
class Clock:
    wall: Callable[[], float] = time.time
    steady: Callable[[], float] = time.monotonic
    """For durations, since the wall clock can be set."""


@dataclass(frozen=True)
class Parts:
    home: Path
    host: Host
    store: Store
    settings: Settings
    prices: Prices
    clock: Clock
    epoch: str
    """Names the DSH process that we serve."""
    functions: Mapping[str, Tool] = field(default_factory=dict)
    """Those of the program that started DSH."""
    feed: Feed = field(default_factory=Feed)
