"""Sandboxes as pods, and workspaces as volume claims."""
