"""Reading and changing the settings of a home, or of one creature."""

import json
from typing import TYPE_CHECKING

from orchestrator.actions.stale_plans import replan_stale
from orchestrator.clock import Clock
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.settings.edit import Setting as Setting
from orchestrator.settings.edit import all_settings, change_setting, find_setting
from orchestrator.settings.files import creature_settings, home_settings
from orchestrator.settings.schema import Settings

if TYPE_CHECKING:
    from orchestrator.actions.operation import Target


class SettingActions:
    """`home.settings` and `creature.settings`. A key is written as in budget.daily_usd."""

    def __init__(
        self, home: Home, target: "Target | None" = None, clock: Clock | None = None
    ) -> None:
        self._clock = clock or Clock()
        self._home = home
        self._target = target

    def read(self) -> Settings:
        """Gives the values that are in force, inherited ones included."""
        creature = self._creature()
        return creature_settings(creature) if creature else home_settings(self._home)

    def all(self) -> list[Setting]:
        """Gives every setting, with its meaning and where its value comes from."""
        return list(all_settings(self._home, self._creature()))

    def get(self, key: str) -> Setting:
        """Gives one setting."""
        return find_setting(self._home, self._creature(), key)

    def set(self, key: str, value: str | float | bool | list[str]) -> Setting:
        """Changes one setting. A string is read as `torpor config set` reads it."""
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return self._change(key, text)

    def unset(self, key: str) -> Setting:
        """Takes one setting back to what it inherits."""
        return self._change(key, None)

    def _change(self, key: str, text: str | None) -> Setting:
        if self._target:
            with self._target.changing():
                change_setting(self._home, self._creature(), key, text)
        else:
            change_setting(self._home, None, key, text)
            replan_stale(self._home, self._clock)
        return self.get(key)

    def _creature(self) -> CreaturePaths | None:
        return self._target.existing() if self._target else None
