"""The operator's phone: parses what comes from a messenger, calls the Python API, and shows."""
