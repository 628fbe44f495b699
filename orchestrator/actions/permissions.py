"""Seeing and setting which outward tools a creature may use freely, on approval, or not at all."""

from fnmatch import fnmatchcase
from typing import get_args

from orchestrator.actions.operation import CreatureActions
from orchestrator.errors import NotFound, TorporError
from orchestrator.settings.edit import change_setting
from orchestrator.settings.schema import Permission
from orchestrator.text import brief
from orchestrator.tools.permissions import ToolPermission, permissions_of
from orchestrator.waking.features import outward_tools


class PermissionActions(CreatureActions):
    """`creature.permissions`: allow, ask or deny, for each tool that acts outside the sandbox.

    A name may be a pattern such as http:github:*, which stands for those that it matches now.
    """

    def all(self) -> list[ToolPermission]:
        """Gives every permission, with where its value comes from."""
        with self._target.reading() as records:
            return permissions_of(records.creature, outward_tools(records))

    def set(self, name: str, value: str) -> list[ToolPermission]:
        """Sets permissions, which holds from the next call on. Gives those that were set."""
        if value.lower() not in get_args(Permission):
            raise TorporError(f"{brief(value, 30)!r} is no permission. Choose allow, ask or deny.")
        return self._change(name, value.lower())

    def unset(self, name: str) -> list[ToolPermission]:
        """Takes permissions back to the home's value, or to their default."""
        return self._change(name, None)

    def _change(self, pattern: str, value: str | None) -> list[ToolPermission]:
        creature = self._target.paths
        with self._target.changing():
            names = self._matching(pattern)
            for name in names:
                change_setting(creature.home, creature, f"permissions.{name}", value)
        return [row for row in self.all() if row.name in names]

    def _matching(self, pattern: str) -> list[str]:
        known = [row.name for row in self.all()]
        if pattern in known:
            return [pattern]
        wanted = pattern.lower()
        patterns = (wanted, f"{wanted}:*")
        names = [name for name in known if any(fnmatchcase(name.lower(), p) for p in patterns)]
        if not names:
            creature = self._target.paths.name
            raise NotFound(
                f"{creature} has no permission {brief(pattern, 80)}. "
                f"`torpor permission list {creature}` shows those that it has."
            )
        return names
