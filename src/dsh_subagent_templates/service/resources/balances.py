"""Runs balance scripts, and keeps their readings in the store."""

import asyncio
import logging
import os
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import ValidationError

from ...core.children.pools import Quota, Reading, Window
from ...core.config.models import Balance
from ...core.errors import StoreError
from ...host.client import Host
from ...sandbox import PROXIES, environment, kept
from ...store import Store
from ..ledger import Ledger
from ..reconciler.workers import Locks
from .settings import Settings

_OUTPUT_BYTES = 64 * 1024
_log = logging.getLogger(__name__)


class _ScriptError(Exception):
    pass


@dataclass
class Balances:
    _host: Host
    _store: Store
    _ledger: Ledger
    _settings: Settings
    _now: Callable[[], float]
    _locks: Locks = field(default_factory=Locks)

    async def quota(self, provider: str) -> Quota:
        """Runs the provider's script first if its reading is stale. A failure is cached like a reading."""
        script = next((b for b in self._settings.config.balances if b.provider == provider), None)
        asked_at = self._now()
        async with self._locks[provider]:
            quota = self._store.quotas.quota(provider)
            if script is None:
                return Quota(bar=quota.bar)
            if asked_at - quota.read_at < script.refresh_ms / 1000:
                return quota
            balance, warning, began_at = None, None, self._now()
            try:
                balance = await self._read(script)
            except _ScriptError as error:
                warning = f"the balance script of `{provider}` {error}, so its balance counts as unknown"
                _log.warning("%s", warning)
            try:
                async with self._ledger.write(durable=False):
                    self._store.quotas.set_balance(provider, balance, warning, self._now())
                    if balance and balance.remaining > 0:
                        self._store.quotas.lift_bar(provider, set_before=began_at)
            except StoreError:  # a child that is at work can still move
                return Quota(balance, began_at, warning, quota.bar)
            return self._store.quotas.quota(provider)

    async def _read(self, balance: Balance) -> Window:
        env = environment(PROXIES)  # the script is the user's own, so it may log in to their proxy
        # The scripts that we ship are found even when our environment is not activated.
        env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), sysconfig.get_path("scripts")])
        if name := balance.api_key_env:
            if not (key := await self._host.credential(name)):
                raise _ScriptError(f"needs {name}, which is not set")
            env[name] = key
        try:
            output = await self._run(balance, env)
            return Reading.model_validate_json(output).tightest()
        except TimeoutError:
            raise _ScriptError(f"did not finish within {balance.timeout_ms} ms") from None
        except ValidationError:
            # What it printed stays out of the warning, since it may hold the key.
            raise _ScriptError('did not print JSON such as {"remaining": 12.5}') from None
        except (OSError, ValueError) as error:
            raise _ScriptError(f"could not be started ({error})") from None

    async def _run(self, balance: Balance, env: dict[str, str]) -> bytes:
        pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
        async with (
            kept(balance.script, self._store.home, env, stdout=pipe, stderr=nothing) as script,
            asyncio.timeout(balance.timeout_ms / 1000),
        ):
            assert script.stdout
            output = b""
            while chunk := await script.stdout.read(_OUTPUT_BYTES):
                if len(output := output + chunk) > _OUTPUT_BYTES:
                    raise _ScriptError(f"printed more than {_OUTPUT_BYTES // 1024} KiB")
            if status := await script.wait():
                raise _ScriptError(f"exited with status {status}")
            return output
