"""Erasing a text from a creature, for good."""

from orchestrator.actions.callbacks import OnText, log_progress
from orchestrator.actions.operation import CreatureActions
from orchestrator.erasing import erase
from orchestrator.erasing.erase import Erasure
from orchestrator.home.torpor_db import State


class ErasingActions(CreatureActions):
    """The operations of `creature.memory` that no undo can reverse."""

    def preview_erase(self, text: str) -> Erasure:
        """Says what holds a text, and which copies `erase` would leave. It changes nothing."""
        with self._target.reading() as records:
            return erase.preview(records, text)

    def erase(self, text: str, *, progress: OnText = log_progress) -> Erasure:
        """Replaces a text by `[erased]` in memory, its git history, the journal and the alerts.

        It cannot be undone. Raises Busy while the creature runs.
        """
        with self._target.changing(progress) as operation:
            return erase.erase(operation.take_charge(State.ASLEEP), text, progress)
