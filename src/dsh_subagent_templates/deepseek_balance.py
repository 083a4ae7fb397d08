"""A balance script for DeepSeek's `GET /user/balance`, installed as `dsh-deepseek-balance`."""

import argparse
import json
import os
import sys
import urllib.request
from http.client import HTTPException
from typing import Any


def _reading(account: Any, currency: str | None, capacity: float | None) -> dict[str, float]:
    totals = {info["currency"]: float(info["total_balance"]) for info in account["balance_infos"]}
    if currency and currency not in totals:
        raise ValueError(f"the account has no balance in {currency}, only in {', '.join(totals)}")
    remaining = totals[currency] if currency else max(totals.values(), default=0)
    reading = {"remaining": remaining if account.get("is_available", True) else 0}
    return reading | ({"capacity": capacity} if capacity else {})


def main() -> None:
    parser = argparse.ArgumentParser(prog="dsh-deepseek-balance", description="Print a DeepSeek account's balance.")
    parser.add_argument("--base-url", default="https://api.deepseek.com")
    parser.add_argument("--key-env", default="DEEPSEEK_API_KEY", help="the variable that holds the key")
    parser.add_argument("--currency", type=str.upper, help="CNY or USD (default: the larger balance)")
    parser.add_argument("--capacity", type=float, help="the amount that counts as a full account")
    args = parser.parse_args()
    if not (key := os.environ.get(args.key_env, "").strip()).isprintable() or not key:
        sys.exit(f"Set {args.key_env}, and name it in the balance's `apiKeyEnv`.")
    try:
        request = urllib.request.Request(f"{args.base_url.rstrip('/')}/user/balance")
        request.add_unredirected_header("Authorization", f"Bearer {key}")
        with urllib.request.urlopen(request, timeout=30) as response:
            print(json.dumps(_reading(json.load(response), args.currency, args.capacity)))
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        sys.exit(f"The balance could not be read: {error}")


if __name__ == "__main__":
    main()
