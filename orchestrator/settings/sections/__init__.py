"""The sections of a settings file, by subject."""
