"""The Python side of the settings page. The page holds a draft, and all that is decided about it is decided here."""
