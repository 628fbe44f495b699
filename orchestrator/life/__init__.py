"""A creature's life: birth, the cycle, and its end."""
