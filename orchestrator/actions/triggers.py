"""Setting, listing and removing a creature's standing reasons to wake."""

from dataclasses import dataclass
from datetime import datetime

from orchestrator.actions.operation import CreatureActions
from orchestrator.errors import NotFound, Refused, TorporError
from orchestrator.host import Records
from orchestrator.settings.edit import change_setting
from orchestrator.settings.files import home_settings
from orchestrator.text import brief
from orchestrator.views.triggers import TriggerRow, trigger_rows
from orchestrator.waking.triggers import log
from orchestrator.waking.triggers.standing import Triggers, set_trigger
from orchestrator.waking.triggers.timed import Schedule
from orchestrator.waking.triggers.webhook import new_token, webhook_url


@dataclass(frozen=True)
class NewTrigger(TriggerRow):
    """A trigger that has just been set. A webhook's token is given only this once."""

    token: str | None
    url: str | None
    """Where to POST to a webhook. It holds the token."""


class TriggerActions(CreatureActions):
    """`creature.triggers`: cron lines, reminders, watched commands and URLs, and webhooks."""

    def all(self) -> list[TriggerRow]:
        """Lists the triggers, with those of the schedule and the watch of the present sleep."""
        with self._target.reading() as records:
            return trigger_rows(records)

    def add(
        self,
        text: str = "",
        *,
        cron: str | None = None,
        at: datetime | str | None = None,
        command: str | None = None,
        url: str | None = None,
        webhook: bool = False,
        every: float | None = None,
    ) -> NewTrigger:
        """Sets a trigger that only you can remove. `text` tells the creature what to do then.

        Give one of `cron`, `at`, `command`, `url` and `webhook`. A time without a zone is in the
        creature's. `every` is the number of seconds between looks at a command or a URL.
        """
        token = new_token() if webhook else None
        time = at.isoformat() if isinstance(at, datetime) else at
        targets = {"cron": cron, "at": time, "command": command, "url": url, "webhook": token}
        with self._target.changing() as operation:
            records = operation.records
            try:
                trigger = set_trigger(records, "operator", targets, text, every)
            except Refused as refusal:
                raise TorporError(str(refusal)) from None
            row = _row_of(records, trigger.id)
            address = webhook_url(records, token) if token else None
        return NewTrigger(**vars(row), token=token, url=address)

    def remove(self, id: str) -> TriggerRow:
        """Removes a trigger, whoever set it, and gives what it was."""
        with self._target.changing() as operation:
            records = operation.records
            row = _row_of(records, id.strip().lower())
            if row.kind == "forge":
                raise TorporError(
                    "That trigger stands while it has a forge. The setting forge.wake_for narrows "
                    f"it, and this ends it: torpor forge unset {records.name}"
                )
            if isinstance(Triggers(records).find(row.id), Schedule):
                _take_off_schedule(records, row.target)
            else:
                log.drop(records, row.id, by="operator")
        return row


def _row_of(records: Records, trigger_id: str) -> TriggerRow:
    for row in trigger_rows(records):
        if row.id == trigger_id:
            return row
    name = records.name
    raise NotFound(
        f"{name} has no trigger {brief(trigger_id, 40)}. `torpor trigger list {name}` lists them."
    )


def _take_off_schedule(records: Records, line: str) -> None:
    home = records.creature.home
    rest = [other for other in records.settings.schedule.lines if other != line]
    if not rest and home_settings(home).schedule.cron:
        raise TorporError(
            f"{home.settings} sets a schedule for every creature, which would still hold. "
            "First run: torpor config unset schedule.cron"
        )
    change_setting(home, records.creature, "schedule.cron", "; ".join(rest) or None)
