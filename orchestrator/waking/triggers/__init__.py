"""Standing reasons to wake. `trigger.py` says what a kind is, and `standing.py` lists the kinds."""
