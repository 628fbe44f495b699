"""Torpor's host: everything that runs outside the sandboxes."""

from orchestrator import compat

compat.install()
