"""The Python API. Users import it from the top of the package."""
