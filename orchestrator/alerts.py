"""Notices what the operator should hear of, and sends it through Apprise."""

import hashlib
import logging
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

from orchestrator.clock import Clock
from orchestrator.home.alert_queue import Alert
from orchestrator.home.disk import lock
from orchestrator.home.history import Author
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.host import Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import (
    Decided,
    DreamEnded,
    EditRefused,
    Forked,
    GenomeChanged,
    Proposed,
)
from orchestrator.memory.entries import Tier, number_of
from orchestrator.memory.render import fit
from orchestrator.schedule.due import FAILED_DREAMS
from orchestrator.settings.files import home_settings
from orchestrator.text import brief, count, visible

if TYPE_CHECKING:
    from apprise import Apprise

_TRIES = 12
_TITLES = {
    "proposal": "a proposal waits",
    "parked": "parked",
    "dreams": "dreams keep failing",
    "purpose": "purpose rewritten",
    "rollback": "genome rolled back",
    "merged": "a patch was merged",
    "edit": "your edit failed the gate",
    "question": "a question, in its own words",
    "token": "a service refuses its token",
    "watch": "its watch keeps failing",
    "held": "a retirement waits for you",
    "red": "critical memory does not fit",
    "cap": "cap reached",
    "stuck": "cannot run",
    "report": "a report, in its own words",
}


def raise_alerts(records: Records) -> None:
    """Looks at how things stand, not at what just happened, so a crash can lose no alert."""
    name, journal, now = records.name, records.journal, records.clock.now()

    def alert(kind: str, occasion: object, text: str) -> None:
        records.index.outbox.add(name, kind, occasion, text, now)

    forked = journal.last(Forked)
    since = journal.inherited_through()  # The parent's operator has heard of what came before.
    decided = {event.data["id"] for event in journal.since(since, Decided)}
    for event in journal.since(since, Proposed):
        waits = event.data["id"] not in decided and all(c["passed"] for c in event.data["gate"])
        if waits and event.phase == Phase.CREATOR:
            text = f"The Creator proposes: {event.text}\nRun: torpor review {name}"
            alert("proposal", event.data["id"], text)
    for change in journal.since(since, GenomeChanged):
        if change.data["author"] != Author.HOST:
            continue
        if change.data["returns_to"]:
            text = f"{name} is back on its last good genome. {change.data['why']}"
            alert("rollback", change.id, text)
        else:
            text = f"Your policy changed the genome of {name}. {change.text}"
            alert("merged", change.id, f"{text}\nTo take it back: torpor rollback {name}")
    if refused := journal.last_own(EditRefused):
        text = f"Your edit of the genome of {name} failed the gate, so wakes do not run it."
        alert("edit", refused.data["fingerprint"], f"{text} {brief(refused.text, 500)}")
    memory = records.memory.recorded()
    if memory.purpose.author != Author.OPERATOR and not (forked and memory.purpose.at <= forked.at):
        occasion = f"{memory.purpose.at} {_hash(memory.purpose.text)}"
        alert(
            "purpose", occasion, f"{name} rewrote its purpose:\n{brief(memory.purpose.text, 1000)}"
        )
    if memory.held:
        newest = max(memory.held.values(), key=lambda hold: hold.at)
        text = f"The {newest.by} of {name} wants to retire entries that only you can let go."
        alert("held", newest.at, f"{text}\nRun: torpor memory held {name}")
    _, left_out = fit(memory, records.settings.memory.observation_characters)
    if lost := [entry for entry in left_out if entry.tier == Tier.RED]:
        red = (entry.id for entry in memory.observations.values() if entry.tier == Tier.RED)
        text = (
            f"The prompt of {name} leaves out {count(len(lost), 'RED observation')}. "
            "Forget some, or raise memory.observation_characters."
        )
        alert("red", max(map(number_of, red)), text)
    dreams = journal.tail(FAILED_DREAMS, DreamEnded)
    if sum(event.data["outcome"] == "failed" for event in dreams) == FAILED_DREAMS:
        text = f"The last {FAILED_DREAMS} dreams of {name} failed. {dreams[-1].text}"
        alert("dreams", memory.marks.dreams, text)


def send(home: Home, clock: Clock, log: Callable[[str], None]) -> None:
    """An address that fails is tried again for a day and more, and the others get no repeat."""
    with lock(home.root / ".locks" / "alerts"), TorporDb(home) as index:
        for alert in index.outbox.to_send(clock.now()):
            urls = {_hash(url): url for url in home_settings(home).alerts.urls}
            wait = timedelta(minutes=2**alert.tries)
            again = clock.now() + wait if alert.tries + 1 < _TRIES else None
            for number, (key, url) in enumerate(urls.items(), 1):
                if key in alert.sent_to:
                    continue
                if deliver(url, _title(alert), alert.text):
                    alert.sent_to.append(key)
                    index.outbox.tried(alert, again)
                else:
                    log(f"Could not send an alert to address {number} of alerts.urls.")
            index.outbox.tried(alert, again if urls.keys() - alert.sent_to else None)


def is_address(url: str) -> bool:
    return bool(_apprise().add(url))


def deliver(url: str, title: str, text: str) -> bool:
    service = _apprise()
    # Declared as text, so that Apprise escapes it for services that render markup.
    return bool(service.add(url) and service.notify(visible(text), title, body_format="text"))


def _apprise() -> "Apprise":
    from apprise import Apprise

    logging.getLogger("apprise").disabled = True  # Its messages repeat the secrets in addresses.
    return Apprise()


def _title(alert: Alert) -> str:
    return ", ".join(filter(None, ["Torpor", alert.creature])) + f": {_TITLES[alert.kind]}"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
