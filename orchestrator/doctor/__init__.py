"""Finds what would keep a creature from running, and says how to mend it."""
