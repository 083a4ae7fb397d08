"""What DSH sends to DeepSeek besides the conversation, unless it is told not to."""

UPLOADING_ROWS = ("session-log-deepseek", "plugin-package-inventory-deepseek")
"""These add the session's log, and the list of installed packages, to each request."""
