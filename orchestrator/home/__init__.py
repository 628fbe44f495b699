"""The home on disk: its paths, locks, databases and git histories."""
