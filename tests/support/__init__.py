from .dsh import PROVIDERS, ApiError, Dsh
from .waiting import wait_until

__all__ = ["PROVIDERS", "ApiError", "Dsh", "wait_until"]
