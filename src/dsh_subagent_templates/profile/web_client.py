"""Calls a running DSH web app as its own page does."""

import http.cookiejar
import json
import re
import urllib.request
import uuid
from typing import Any
from urllib.parse import urljoin

from ..core.errors import HostError

URL_LINE = re.compile(r"dsh web: (\S+)")
"""How DSH announces its address, token included, on standard output."""


class WebClient:
    def __init__(self, url: str) -> None:
        self._url = url
        cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        self._http = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
        self._http.open(url, timeout=60).close()  # trades the token for a cookie

    def result(self, method: str, args: dict[str, Any]) -> dict[str, Any]:
        """DSH's `{ok, value}` or `{ok, error}`."""
        call = {"type": "client-request", "rpcId": str(uuid.uuid4()), "method": method, "payload": {"args": args}}
        request = urllib.request.Request(
            urljoin(self._url, f"api/{method}"), json.dumps(call).encode(), {"content-type": "application/json"}
        )
        with self._http.open(request, timeout=120) as response:
            return dict(json.load(response)["result"])

    def call(self, method: str, **request: Any) -> Any:
        result = self.result(method, {"request": request})
        if not result["ok"]:
            raise HostError(f"DSH refused {method}: {result['error']['message']}")
        return result.get("value")
