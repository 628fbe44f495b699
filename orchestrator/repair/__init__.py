"""Finds what is damaged in a home, and mends it."""
