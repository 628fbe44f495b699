"""The triggers that a fork or an import gets, once the operator has agreed to them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from orchestrator.host import Records
from orchestrator.journal.payloads import TriggerSet
from orchestrator.settings.sections.waking import valid_cron
from orchestrator.waking.triggers import log
from orchestrator.waking.triggers.standing import LONGEST_INTERVAL, LONGEST_TARGET, LONGEST_TEXT

_YEARS = range(1970, 9000)


@dataclass(frozen=True)
class EarlierTrigger:
    """A trigger from before a fork or an import. It may come from a stranger's archive."""

    data: TriggerSet
    text: str

    def __str__(self) -> str:
        data = self.data
        every = f" every {data['every']:g} s" if data["every"] else ""
        return f"the {data['owner']}'s, {data['kind']} `{data['target']}`{every}: {self.text}"

    def can_be_kept(self) -> bool:
        """A webhook cannot, because its token is a secret of the earlier creature's."""
        target = self.data["target"]
        is_too_long = len(self.text) > LONGEST_TEXT or len(target) > LONGEST_TARGET
        if is_too_long or self.data["every"] > LONGEST_INTERVAL:
            return False
        try:
            if self.data["kind"] == "cron":
                return bool(valid_cron(target))
            if self.data["kind"] == "at":
                at = datetime.fromisoformat(target)
                return at.tzinfo is not None and at.year in _YEARS
        except ValueError:
            return False
        return self.data["kind"] in ("command", "url")


def of_creature(records: Records) -> list[EarlierTrigger]:
    events = log.standing_events(records.journal)
    return [EarlierTrigger(event.data, event.text) for event in events]


def set_again(records: Records, triggers: Iterable[EarlierTrigger]) -> None:
    """Sets each anew, with a new id, after the event of the fork or the import."""
    for trigger in filter(EarlierTrigger.can_be_kept, triggers):
        data = trigger.data
        log.add(records, data["kind"], data["owner"], data["target"], trigger.text, data["every"])
