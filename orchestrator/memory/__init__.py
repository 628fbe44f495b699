"""Entries, the operations that change them, and recall."""
