"""Programs that run in the examiner's sandbox, with the standard library only."""
