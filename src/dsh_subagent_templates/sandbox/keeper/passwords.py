"""Which variables hold a password, and what a command gets in their place."""

import re

_SECRET_NAME = re.compile(r"PASSWD|PASSPHRASE|CREDENTIAL|(^|_)PASS$|._PWD$|_AUTH$", re.IGNORECASE)
_SECRET_VALUE = re.compile(
    r"://[^\s/:@]{0,256}:[^\s@]{1,512}(?<!/)@|://\w{20,256}@"  # a password, or a token as the user
    r"|:[^\s:@]{1,512}@(tcp|unix)\(|jdbc:oracle:\w+:\w+/[^\s@]{1,512}@"
    r"|(password|passwd|(?<![a-z])pwd|secret|token|(api|access|account)[_-]?key)(=|[\"']\s{0,9}:\s{0,9}[\"'])[^\s;&]"
    r"|^[^\s/:@]+:[^\s/@]+@[\w.-]+:\d{1,5}/?$"  # a proxy may be given without a scheme
    r"|PRIVATE KEY-----",
    re.IGNORECASE,
)
_ROUTES = ("PROXY", "INDEX", "REGISTRY", "MIRROR", "FIND_LINKS")
"""Words in the names of the variables that say where downloads come from."""


def has_password(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _SECRET_VALUE.search(value))


def without_passwords(env: dict[str, str]) -> dict[str, str]:
    """Leaves out each variable that holds a password. The address of a proxy or a package index only loses its login.

    Without that address, a tool would go round the proxy, or install a public package of a private one's name.
    """
    kept = {}
    for name, value in env.items():
        if not has_password(name, value):
            kept[name] = value
        elif any(word in name.upper() for word in _ROUTES):
            address = re.sub(r"(^|://)[^\s/]*@", r"\1", value)
            if "@" not in address and not has_password(name, address):
                kept[name] = address
    return kept
