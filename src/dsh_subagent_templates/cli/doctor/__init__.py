"""The checks of `doctor`: first of the files, then of a running DSH."""
