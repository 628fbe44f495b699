"""Takes a text out of everything that Torpor has stored for a creature, for good."""
