"""Where a creature's calls keep their files while they wait for approval."""

FOLDER = "calls"
WAITING_MARK = f"{FOLDER}/waiting"
"""An empty file that exists while a call waits, so that a list need not open every journal."""
