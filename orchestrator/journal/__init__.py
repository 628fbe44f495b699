"""A creature's append-only record of events, and the search over it."""
