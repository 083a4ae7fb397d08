"""Says what a child or its check lacks because it is secret, and how the user gives it back."""

import re
from collections.abc import Sequence

_SHOWN = 6
_SSH_REFUSED = "Permission denied (publickey"
_LOGIN_REFUSED = re.compile(
    r"\bE40[13]\b|ENEEDAUTH|401 (Client )?Error|User for \S+: |could not read (Username|Password)"
    r"|(EACCES|Permission denied).*(npmrc|yarnrc)|(settings\.xml|gradle\.properties).*Permission denied"
)


def passwords(names: Sequence[str]) -> str:
    """For the variables with these names. Empty if there are none."""
    if not names:
        return ""
    listed = ", ".join(f"${name}" for name in names[:_SHOWN])
    return (
        f"The password in {listed} is kept from subagents and their commands. Where an install or a connection fails "
        f"for that reason, the user can add `reveal: [{listed}]` to their own configuration."
    )


def after_failure(output: str, names: Sequence[str]) -> str:
    """The output of a command that failed, and what it may have lacked."""
    keys = "SSH keys are hidden from subagents. The user can add `reveal: [~/.ssh]` to their own configuration."
    logins = (
        "The logins in files such as ~/.npmrc, ~/.netrc and pip.conf are hidden from subagents. The user can give "
        "one back, as with `reveal: [~/.npmrc]` in their own configuration."
    )
    is_refused = bool(_LOGIN_REFUSED.search(output))
    notes = filter(None, [passwords(names), keys * (_SSH_REFUSED in output), logins * is_refused])
    return "\n".join(filter(None, [output, *(f"[{note}]" for note in notes)]))
