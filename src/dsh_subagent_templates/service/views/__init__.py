"""What people, models and programs are shown, read from the store alone. It needs no host, so commands use it too."""

from ...core.children.run_ids import short_id
from .child import ChildView, Standing
from .children import Views, open_views
from .history import RunSummary
from .session_logs import SessionLog

__all__ = ["ChildView", "RunSummary", "SessionLog", "Standing", "Views", "open_views", "short_id"]
