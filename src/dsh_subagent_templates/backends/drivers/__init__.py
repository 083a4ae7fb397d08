"""One module for each outside agent. Each imports its SDK, so each is imported on first use."""
