"""Explains a failure by the damage behind it, where there is any."""

from collections.abc import Sequence

from orchestrator.errors import TorporError
from orchestrator.home.damage import Damaged
from orchestrator.home.git import GitFailed, require_repository
from orchestrator.home.paths import Home


def damage_behind(error: Exception, home: Home, names: Sequence[str]) -> Damaged | None:
    """`names` are the creatures that the failed work was about. Without any, all are suspect."""
    if isinstance(error, Damaged):
        return None
    if isinstance(error, OSError) and not str(error.filename).startswith(str(home.root)):
        return None
    if isinstance(error, GitFailed) or not isinstance(error, TorporError):
        from orchestrator.repair.diagnosis import first_damage

        return first_damage(home, names or home.names())
    # Any other error says what is wrong, but a damaged HEAD passes for another branch.
    try:
        for name in names:
            require_repository(home.place_for(name).root)
    except Damaged as damage:
        return damage if damage.path.name == "HEAD" else None
    return None
