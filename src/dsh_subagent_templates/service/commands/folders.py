"""Decides which folder a new child works in, or refuses before anything is made."""

from pathlib import Path

from ...checkouts import CheckoutError, Checkouts
from ...core.children.child import Caller, Child, Spec
from ...core.children.isolation import Isolation, StartFrom, Terms
from ...core.errors import CallError
from ...core.life import states
from ...core.wording import quote


async def place(
    checkouts: Checkouts,
    id_: str,
    spec: Spec,
    caller: Caller,
    cwd: str | None,
    sibling: Child | None,
    terms: Terms | None = None,
) -> Spec:
    """`cwd` is relative to the caller's. The child's root stays the caller's, unless it gets a checkout.

    A child that starts from a `sibling`'s work gets one whatever its template says.
    """
    isolated = spec.template.isolation is not None or sibling is not None
    if not (cwd or isolated):
        return spec
    folder, in_workspace = _find(caller, cwd)
    # An outside agent may write where it is started, and a checkout leaves a ref in its repository.
    writes_there = isolated or (spec.outside and spec.rights.sandbox != "read-only")
    if writes_there and not in_workspace and caller.rights.sandbox != "danger-full-access":
        raise CallError(
            f"Template `{spec.template.id}` cannot start in {folder}, which is outside the workspace {caller.root}. "
            "Give a `cwd` inside it."
        )
    if not isolated:
        return spec.model_copy(update={"cwd": str(folder)})
    try:
        origin = await checkouts.origin_of(folder, calm=terms is None)
    except CheckoutError as error:
        raise CallError(
            f"Template `{spec.template.id}` needs a private Git checkout. {error}",
            code=error.code or "no-checkout",
            subject=error.subject,
        ) from None
    writes = spec.rights.sandbox != "read-only"
    start = _start_from(checkouts, sibling, origin.top, as_own=writes) if sibling else None
    root = checkouts.of(id_).root
    isolation = Isolation(source=str(folder), top=str(origin.top), start_from=start, terms=terms)
    return spec.model_copy(update={"root": str(root), "cwd": str(root / origin.subfolder), "isolation": isolation})


def _start_from(checkouts: Checkouts, sibling: Child, top: Path, *, as_own: bool) -> StartFrom:
    isolation, cannot = sibling.spec.isolation, f"`start_from` cannot name {quote(sibling.name)}:"
    if isolation is None:
        raise CallError(f"{cannot} it is not isolated, so its changes are in your files already. Leave that out.")
    if sibling.state in states.BUSY:
        raise CallError(
            f"{cannot} it still works. Wait for its result first.", code="still-works", subject=sibling.name
        )
    if not checkouts.of(sibling.id).exists:
        raise CallError(f"{cannot} it has no checkout now, so no work of it waits. Leave that out.")
    if isolation.top != str(top):
        raise CallError(f"{cannot} its work is for {isolation.top}. Give a `cwd` in that repository.")
    return StartFrom(child=sibling.id, name=sibling.name, as_own=as_own)


def _find(caller: Caller, cwd: str | None) -> tuple[Path, bool]:
    try:
        folder = Path(caller.cwd, cwd or "").resolve()
        if folder.is_dir():
            return folder, folder.is_relative_to(Path(caller.root).resolve())
    except (OSError, ValueError, RuntimeError):  # too long, a null byte, a loop of links
        pass
    raise CallError(f"`cwd` must be a folder, relative to {caller.cwd}, and {(cwd or '.')[:200]!r} is not one.")
