"""The operations: all that Python, the CLI and the HTTP API can do, each in one place."""
