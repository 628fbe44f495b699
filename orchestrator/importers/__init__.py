"""Imports an archive, or an agent of another system, as a creature."""
