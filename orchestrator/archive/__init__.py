"""Backup and restore: a creature as one file."""
