"""Creatures that leave a home in an archive, and those that come from one or from elsewhere."""
