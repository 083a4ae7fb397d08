"""Which sandbox holds the commands of a profile."""

from ...profile.layout import Profile
from ...profile.patches import read_row
from ...sandbox import this_machine
from .finding import Finding


def check_sandbox(profile: Profile) -> Finding:
    row, machine = read_row(profile, "sandbox"), this_machine()
    if row.disabled or (isinstance(row.raw, dict) and row.raw.get("runnerCommand")):
        return Finding("ok", "sandbox", "your own, since the `sandbox` row is changed")
    if machine.kind is None:
        lost = "none, so confined commands are refused, and so are the templates that need them"
        return Finding("warning", "sandbox", f"{lost}. {machine.remedy}.")
    if not machine.sets_attributes:
        lost = "Landlock, but here a command cannot change the mode or times of its own files, as Git must"
        return Finding("warning", "sandbox", f"{lost}. {machine.remedy}.")
    if machine.bubblewrap_fault:
        return Finding("ok", "sandbox", f"Landlock, since bubblewrap does not work here ({machine.bubblewrap_fault})")
    return Finding("ok", "sandbox", machine.name)
