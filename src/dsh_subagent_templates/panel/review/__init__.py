"""The work in children's checkouts, as the page lists it, shows it and acts on it."""
