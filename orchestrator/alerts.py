"""Notices what the operator should hear of, and sends it through Apprise."""

import hashlib
import logging
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

from orchestrator.clock import Clock
from orchestrator.home.alert_queue import Alert
from orchestrator.home.disk import lock
from orchestrator.home.future_dates import is_ahead
from orchestrator.home.history import Author
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.host import Records
from orchestrator.journal.corrections import as_sentence, reported_words
from orchestrator.journal.events import Phase, is_a
from orchestrator.journal.payloads import (
    Corrected,
    Decided,
    DreamEnded,
    EditRefused,
    Forked,
    GenomeChanged,
    Proposed,
    WakeEnded,
)
from orchestrator.memory.entries import Hold, Memory, Tier, number_of
from orchestrator.memory.pages import HeldPage
from orchestrator.memory.render import fit
from orchestrator.schedule.due import FAILED_DREAMS
from orchestrator.settings.files import home_settings
from orchestrator.text import brief, count, span, visible
from orchestrator.tools import pending
from orchestrator.waking.ending import is_in_a_rut

if TYPE_CHECKING:
    from apprise import Apprise

_TRIES = 12
_CORRECTIONS_CHECKED = 20
_TITLES = {
    "proposal": "a proposal waits",
    "call": "a call waits for your approval",
    "outcome": "the outcome of a call is unknown",
    "parked": "parked",
    "recall": "recall by meaning does not work",
    "dreams": "dreams keep failing",
    "purpose": "purpose rewritten",
    "rollback": "genome rolled back",
    "merged": "a patch was merged",
    "edit": "your edit failed the gate",
    "question": "a question, in its own words",
    "token": "a service refuses its token",
    "trigger": "a trigger keeps firing",
    "app": "its app is down",
    "fetch": "its repository cannot be fetched",
    "watch": "its watch keeps failing",
    "held": "a change to memory waits for you",
    "correction": "a correction to its report",
    "red": "critical memory does not fit",
    "cap": "cap reached",
    "rut": "its wakes find nothing new",
    "clock": "the clock was set back",
    "telegram": "Telegram does not work",
    "matrix": "Matrix does not work",
    "stuck": "cannot run",
    "reply": "an answer, in its own words",
    "gathered reports": "reports past the day's limit, in its own words",
    "report": "a report, in its own words",
}


def raise_alerts(records: Records) -> None:
    """Queues an alert for each thing that the operator should hear of, once for each occasion.

    It looks at how things stand, and not at what just happened, so a crash can lose no alert.
    """
    _alert_to_proposals(records)
    pending.follow_journal(records)
    _alert_to_genome_changes(records)
    _alert_to_corrections(records)
    memory = records.memory.recorded()
    _alert_to_new_purpose(records, memory)
    _alert_to_held_changes(records, memory)
    _alert_to_red_left_out(records, memory)
    _alert_to_failing_dreams(records, memory)
    _alert_to_a_rut(records)


def _queue(records: Records, kind: str, occasion: object, text: str) -> None:
    records.index.outbox.add(records.name, kind, occasion, text, records.clock.now())


def _alert_to_proposals(records: Records) -> None:
    journal = records.journal
    since = journal.inherited_through()  # The parent's operator has heard of what came before.
    decided = {event.data["id"] for event in journal.since(since, Decided)}
    for event in journal.since(since, Proposed):
        passed = all(check["passed"] for check in event.data["gate"])
        if passed and event.data["id"] not in decided and event.phase == Phase.CREATOR:
            text = f"The Creator proposes: {event.text}\nRun: torpor review {records.name}"
            _queue(records, "proposal", event.data["id"], text)


def _alert_to_genome_changes(records: Records) -> None:
    name = records.name
    journal = records.journal
    for change in journal.since(journal.inherited_through(), GenomeChanged):
        if change.data["author"] != Author.HOST:
            continue
        if change.data["returns_to"]:
            text = f"{name} is back on its last good genome. {change.data['why']}"
            _queue(records, "rollback", change.id, text)
        else:
            text = (
                f"Your policy changed the genome of {name}. {change.text}\n"
                f"To take it back: torpor rollback {name}"
            )
            _queue(records, "merged", change.id, text)
    refused = journal.last_own(EditRefused)
    if refused:
        text = f"Your edit of the genome of {name} failed the gate, so wakes do not run it."
        _queue(records, "edit", refused.data["fingerprint"], f"{text} {brief(refused.text, 500)}")


def _alert_to_corrections(records: Records) -> None:
    journal = records.journal
    for correction in journal.tail(_CORRECTIONS_CHECKED, Corrected):
        report = journal.get(correction.data["event"])
        is_own = correction.id > journal.inherited_through()
        # A parting note is sent nowhere, so it is only marked where it is shown.
        if is_own and report and not is_a(report, WakeEnded):
            said = brief(reported_words(report), 200)
            text = f'{records.name} told you: "{said}"\n{as_sentence(correction)}'
            _queue(records, "correction", correction.id, text)


def _alert_to_new_purpose(records: Records, memory: Memory) -> None:
    purpose = memory.purpose
    forked = records.journal.last(Forked)
    is_inherited = forked is not None and purpose.at <= forked.at
    if forked and is_ahead(forked.at, records.clock.now()):  # Then the two dates prove nothing.
        is_inherited = False
    if purpose.author != Author.OPERATOR and not is_inherited:
        text = f"{records.name} rewrote its purpose:\n{brief(purpose.text, 1000)}"
        _queue(records, "purpose", f"{purpose.at} {_hash(purpose.text)}", text)


def _alert_to_held_changes(records: Records, memory: Memory) -> None:
    holds: list[Hold | HeldPage] = [
        *memory.held.values(),
        *records.memory.recorded_pages().held.values(),
    ]
    if not holds:
        return
    at, by = max((hold.at, hold.by) for hold in holds)
    text = (
        f"The {by} of {records.name} wants a change to memory that needs your consent.\n"
        f"Run: torpor memory held {records.name}"
    )
    _queue(records, "held", at, text)


def _alert_to_red_left_out(records: Records, memory: Memory) -> None:
    _, left_out = fit(memory, records.settings.memory.observation_characters)
    lost = sum(entry.tier == Tier.RED for entry in left_out)
    if not lost:
        return
    red_ids = [entry.id for entry in memory.observations.values() if entry.tier == Tier.RED]
    text = (
        f"The prompt of {records.name} leaves out {count(lost, 'RED observation')}. "
        "Forget some, or raise memory.observation_characters."
    )
    _queue(records, "red", max(map(number_of, red_ids)), text)


def _alert_to_failing_dreams(records: Records, memory: Memory) -> None:
    dreams = records.journal.tail(FAILED_DREAMS, DreamEnded)
    if sum(event.data["outcome"] == "failed" for event in dreams) == FAILED_DREAMS:
        text = (
            f"The last {FAILED_DREAMS} dreams of {records.name} failed. {dreams[-1].text}\n"
            "It now waits longer before each try, from an hour up to a week. "
            f"Mend the cause, then run: torpor wake {records.name}"
        )
        _queue(records, "dreams", memory.marks.dreams, text)


def _alert_to_a_rut(records: Records) -> None:
    ended = records.journal.last_own(WakeEnded)
    if not (ended and is_in_a_rut(ended)):
        return
    name = records.name
    wakes = ended.data["fruitless"]
    text = (
        f"The last {wakes} wakes of {name} found nothing new. It asked to sleep for "
        f"{span(ended.data['asked_seconds'])}, and gets {span(ended.data['seconds'])}.\n"
        f"Give it work or a watch with `torpor tell {name}`, or run: torpor pause {name}"
    )
    _queue(records, "rut", ended.wake - wakes, text)


def send(home: Home, clock: Clock, log: Callable[[str], None]) -> None:
    """Sends the queued alerts. An address that fails is retried, and no other gets a repeat."""
    with lock(home.root / ".locks" / "alerts"), TorporDb(home) as index:
        index.pull_back_future(clock.now())
        for alert in index.outbox.to_send(clock.now()):
            urls = {_hash(url): url for url in home_settings(home).alerts.urls}
            wait = timedelta(minutes=2**alert.tries)
            again = clock.now() + wait if alert.tries + 1 < _TRIES else None
            for number, (key, url) in enumerate(urls.items(), 1):
                if key in alert.sent_to:
                    continue
                if deliver(url, title_of(alert), alert.text):
                    alert.sent_to.append(key)
                    index.outbox.tried(alert, again)
                else:
                    log(f"Could not send an alert to address {number} of alerts.urls.")
            index.outbox.tried(alert, again if urls.keys() - alert.sent_to else None)


def is_address(url: str) -> bool:
    return bool(_apprise().add(url))


def deliver(url: str, title: str, text: str) -> bool:
    service = _apprise()
    # It is declared as text, so that Apprise escapes it for services that render markup.
    return bool(service.add(url) and service.notify(visible(text), title, body_format="text"))


def _apprise() -> "Apprise":
    from apprise import Apprise

    logging.getLogger("apprise").disabled = True  # Its messages repeat the secrets in addresses.
    return Apprise()


def title_of(alert: Alert) -> str:
    sender = f"Torpor, {alert.creature}" if alert.creature else "Torpor"
    return f"{sender}: {_TITLES.get(alert.kind, alert.kind)}"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
