"""Shares out the room that results may take in one request of their recipient."""

from collections.abc import Sequence

BYTES_PER_TOKEN = 3
"""Few texts need more tokens than this gives: English has about 4 bytes to a token, and Chinese about 3."""
LEAST_SHARE = 1000
"""A result that cannot have this many bytes waits for the next request."""
ALWAYS_FITS = 2000
_UNKNOWN_WINDOW = 128_000


def room(window: int | None) -> int:
    """In bytes: a quarter of a context window."""
    return max((window or _UNKNOWN_WINDOW) // 4 * BYTES_PER_TOKEN, LEAST_SHARE)


def shares(sizes: Sequence[int], available: int) -> list[int]:
    """The bytes that each of the first texts gets; the others must wait. What a short one leaves goes to the rest."""
    count = needed = 0
    while count < len(sizes) and (needed := needed + min(sizes[count], LEAST_SHARE)) <= available:
        count += 1
    given = list(sizes[:count])
    for done, index in enumerate(sorted(range(count), key=given.__getitem__)):
        given[index] = min(given[index], available // (count - done))
        available -= given[index]
    return given


def clip(text: str, size: int) -> str:
    """The start of `text` that fits in `size` bytes."""
    return text.encode()[: max(size, 0)].decode(errors="ignore")
