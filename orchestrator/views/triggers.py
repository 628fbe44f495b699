"""A creature's triggers, as the operator reads them."""

from dataclasses import dataclass
from datetime import datetime

from orchestrator.host import Records
from orchestrator.waking.triggers.standing import Triggers
from orchestrator.waking.triggers.trigger import Trigger


@dataclass(frozen=True)
class TriggerRow:
    """A standing reason to wake."""

    id: str
    kind: str
    """One of cron, at, command, url, webhook and forge."""
    owner: str
    """`operator` or `creature`."""
    text: str
    next: datetime | None
    """When it next fires or, if it watches something, looks."""
    target: str
    """The cron line, time, command or URL."""
    when: str
    """When it fires, in words."""
    trouble: str
    """Why it is not working as it was set, if it is not."""


def trigger_rows(records: Records) -> list[TriggerRow]:
    triggers = Triggers(records)
    return [
        TriggerRow(
            id=trigger.id,
            kind=trigger.kind,
            owner=trigger.owner,
            text=trigger.text,
            next=triggers.wake_time(trigger) or triggers.look_time(trigger),
            target=trigger.shown_target(),
            when=trigger.describe(records.settings),
            trouble=_trouble(records, trigger, triggers.states[trigger.id].failures),
        )
        for trigger in triggers.all
    ]


def _trouble(records: Records, trigger: Trigger, failures: int) -> str:
    if trigger.kind == "webhook" and records.settings.orchestrator.webhook_port is None:
        return "Nothing listens for it. Run: torpor config set orchestrator.webhook_port PORT"
    if failures:
        return f"Its last {failures} looks failed." if failures > 1 else "Its last look failed."
    rests_until = trigger.rests_until(records)
    if rests_until and rests_until > records.clock.now():
        return f"It keeps firing, and is backed off until {records.settings.stamp(rests_until)}."
    return ""
