"""Finds the damage behind a failure that does not name it."""

from collections.abc import Sequence
from contextlib import suppress

from orchestrator.errors import FAULTS
from orchestrator.home.damage import Damaged
from orchestrator.home.paths import Home
from orchestrator.repair.parts import CREATURE_PARTS, HOME_PARTS, damaged_parts


def first_damage(home: Home, names: Sequence[str]) -> Damaged | None:
    """Looks at the home's own files and at these creatures'."""
    # If the search fails too, the first failure is the one to tell.
    with suppress(*FAULTS):
        for _, damage in damaged_parts(home, HOME_PARTS):
            return damage
        for name in names:
            for _, damage in damaged_parts(home.place_for(name), CREATURE_PARTS):
                return damage
    return None
