"""Torpor's host: everything that runs outside the sandboxes."""
