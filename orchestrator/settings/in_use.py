"""The settings by which a home's creatures run."""

from contextlib import suppress

from orchestrator.errors import TorporError
from orchestrator.home.paths import Home
from orchestrator.settings.files import creature_settings, home_settings, read_values
from orchestrator.settings.schema import Settings


def settings_in_use(home: Home) -> list[Settings]:
    """Gives the home's own settings, and those of each creature that chooses other models.

    The home's are left out if there are creatures and every one of them chooses for itself.
    """
    used = []
    follows_home = False
    for name in home.names():
        with suppress(TorporError, OSError):  # One creature's damaged file holds up no other.
            creature = home.creature(name)
            if read_values(creature.settings).keys() & {"model", "models"}:
                used.append(creature_settings(creature))
            else:
                follows_home = True
    if follows_home or not used:
        with suppress(TorporError):
            used.append(home_settings(home))
    return used
