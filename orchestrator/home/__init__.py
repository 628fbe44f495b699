"""What is kept on disk: paths, settings, journal and git history."""
