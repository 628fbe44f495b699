"""A creature's life: birth, the cycle, the scheduler, forks and death."""
