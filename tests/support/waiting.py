import time


def wait_until(condition, timeout=60, explain=lambda: ""):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {timeout} s. {explain()}")
        time.sleep(0.03)
    return value
