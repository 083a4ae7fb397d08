"""Makes the sessions match the store, and the store match their logs."""
