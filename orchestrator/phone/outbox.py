"""Works out what a phone has yet to be sent, from how things stand and how far it has got.

Nothing is queued, so a crash loses nothing, and no copy of a creature's words is kept.
"""

import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import get_args

from orchestrator.actions.alerts import RaisedAlert
from orchestrator.actions.creature import Creature
from orchestrator.actions.home import Torpor
from orchestrator.decisions.decision import Decision, DecisionKind
from orchestrator.errors import FAULTS
from orchestrator.journal.thread import Message
from orchestrator.messengers.connection import Connection, Notice, Place, Sent, Topic
from orchestrator.messengers.protocol import Block
from orchestrator.phone import layout
from orchestrator.phone.link import Link

log = logging.getLogger("torpor")
_ARRIVE_IN_FULL = {*get_args(DecisionKind), "report", "reply"}
"""Alerts of these kinds only point to a decision or a message, which is itself sent."""
_ALERTS_LAST = timedelta(days=30)
_DECISIONS_AT_PAIRING = 3
_QUICK_REPLY = timedelta(minutes=5)
_FULL_LOOK_SECONDS = 60
"""The longest that a change goes unnoticed if it touches no database."""
_FRESH_NANOSECONDS = 2_000_000_000
Stamp = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Letter:
    """One thing to tell the operator, which may take several messages."""

    key: str
    at: datetime
    topic: Topic
    parts: Callable[[], Iterable[layout.Part]]
    mark_sent: Callable[[Sent, str], None]
    """It gets the id of the last message if that has buttons."""
    where_else: str
    """The command that shows it, should the service refuse it."""


class Outbox:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._home = link.home
        self._dealt_with: dict[str, Stamp] = {}
        self._looked_at: dict[str, Stamp] = {}
        self._last_look = float("-inf")
        self._complaints: set[str] = set()
        self.settled: list[str] = []
        """The messages whose buttons no longer decide anything."""

    def due(self) -> list[Letter]:
        """Gives what waits, oldest first. While nothing changes, it opens no database."""
        stamps = _stamps(self._home)
        connection = self._link.read()
        stamps["/round"] = ((connection.sent.round, 0),)
        if stamps == self._dealt_with and time.monotonic() - self._last_look < _FULL_LOOK_SECONDS:
            return []
        self._looked_at = {name: _if_settled(stamp) for name, stamp in stamps.items()}
        names = [n for n in self._home.names() if stamps.get(n) != self._dealt_with.get(n)]
        # Messages are read last, so that what was said before anything else is sent before it.
        alerts = self._home.alerts(since=self._home.clock.now() - _ALERTS_LAST)
        decisions = self._home.decisions()
        places, messages = self._read_threads(names, connection)
        with self._link.changing() as connection:
            sent = connection.sent
            sent.places = {n: p for n, p in (sent.places | places).items() if n in stamps}
            self._forget_what_is_gone(sent, decisions, alerts)
            if not sent.has_begun:
                _set_aside_the_past(connection, decisions, alerts, self._link.prefix)
        letters = [_decision_letter(d, sent.round) for d in decisions if d.id not in sent.decisions]
        letters += [_alert_letter(alert) for alert in alerts if self._is_news(alert, sent)]
        return _in_order(messages, letters)

    def all_sent(self) -> None:
        if self._dealt_with is not self._looked_at:
            self._last_look = time.monotonic()
        self._dealt_with = self._looked_at

    def _is_news(self, alert: RaisedAlert, sent: Sent) -> bool:
        is_own_outage = alert.kind == self._link.service
        return not (alert.kind in _ARRIVE_IN_FULL or is_own_outage or _key(alert) in sent.alerts)

    def _forget_what_is_gone(
        self, sent: Sent, decisions: list[Decision], alerts: list[RaisedAlert]
    ) -> None:
        for id in sent.decisions.keys() - {decision.id for decision in decisions}:
            self.settled += filter(None, [sent.decisions.pop(id)])
        recent = set(map(_key, alerts))
        sent.alerts = [key for key in sent.alerts if key in recent]

    def _read_threads(
        self, names: list[str], connection: Connection
    ) -> tuple[dict[str, Place], list[Letter]]:
        places = {}
        letters: list[Letter] = []
        for name in names:
            try:
                creature = self._home.creature(name)
                places[name] = _place_of(creature, connection)
                letters += self._message_letters(creature, places[name])
            except FAULTS as error:  # One damaged creature must not silence the others.
                self._looked_at[name] = ()
                if str(error) not in self._complaints:
                    log.warning("Cannot pass on the messages of %s. %s", name, error)
                self._complaints.add(str(error))
        return places, letters

    def _message_letters(self, creature: Creature, place: Place) -> Iterator[Letter]:
        """Questions are left out, because they arrive as decisions."""
        has_news = False
        for message in creature.messages(after=place.event):
            is_aside = message.kind == "reply" and self._was_asked_elsewhere(creature, message)
            is_stale_aside = is_aside and self._home.clock.now() - message.at > _QUICK_REPLY
            if message.kind in ("reply", "report") and not (message.gathered or is_stale_aside):
                has_news = True
                yield _message_letter(creature.name, place, message, is_silent=is_aside)
            elif not has_news:
                place.event = _number(message)

    def _was_asked_elsewhere(self, creature: Creature, reply: Message) -> bool:
        """Says whether it quickly answers something that was typed in a terminal or a browser."""
        asked = creature.journal.last_message(before=reply.id)
        if asked is None or reply.at - asked.at > _QUICK_REPLY:
            return False
        # An answer to a question is journaled without a key, wherever it was given.
        is_from_here = asked.data.get("key", "").startswith(f"{self._link.service} ")
        return not (is_from_here or "answers" in asked.data)


def _place_of(creature: Creature, connection: Connection) -> Place:
    """What was said before the pairing, or before a fork or an import, is never sent."""
    arrival = creature.journal.arrival()
    known = connection.sent.places.get(creature.name)
    if known and known.born == arrival.at:
        # A repaired journal may be shorter than it was.
        return Place(born=known.born, event=min(known.event, creature.journal.latest()))
    paired_at = connection.paired_at or arrival.at
    old = [_number(m) for m in creature.messages(after=arrival.id) if m.at < paired_at]
    return Place(born=arrival.at, event=max(old, default=arrival.id))


def _set_aside_the_past(
    connection: Connection, decisions: list[Decision], alerts: list[RaisedAlert], prefix: str
) -> None:
    sent = connection.sent
    sent.has_begun = True
    paired_at = connection.paired_at
    sent.alerts = [_key(alert) for alert in alerts if paired_at and alert.at < paired_at]
    old = [decision for decision in decisions if paired_at and decision.at < paired_at]
    held_back = old[_DECISIONS_AT_PAIRING:]
    sent.decisions = {decision.id: "" for decision in held_back}
    if held_back:
        text = (
            f"{len(old)} things wait for your decision. The first {_DECISIONS_AT_PAIRING} "
            f"follow, and {prefix}waiting shows them all."
        )
        connection.notices.append(Notice(key="backlog", blocks=[Block(text)]))


def _message_letter(name: str, place: Place, message: Message, *, is_silent: bool) -> Letter:
    def parts() -> Iterator[layout.Part]:
        for number, part in enumerate(layout.message_parts(name, message)):
            yield replace(part, is_silent=is_silent or number > 0)

    def mark_sent(sent: Sent, _buttons: str) -> None:
        sent.places[name] = Place(born=place.born, event=_number(message))

    key = f"message {name} {message.id} {message.at.timestamp()}"
    topic = Topic(creature=name)
    return Letter(key, message.at, topic, parts, mark_sent, f"torpor messages {name}")


def _decision_letter(decision: Decision, round: int) -> Letter:
    def mark_sent(sent: Sent, buttons: str) -> None:
        sent.decisions[decision.id] = buttons

    topic = Topic(creature=decision.creature, decision=decision.id, is_question=decision.free_text)
    parts = partial(layout.decision_parts, decision)
    key = f"decision {decision.id} {round}"
    return Letter(key, decision.at, topic, parts, mark_sent, "torpor decisions")


def _alert_letter(alert: RaisedAlert) -> Letter:
    def mark_sent(sent: Sent, _buttons: str) -> None:
        sent.alerts.append(_key(alert))

    parts = partial(layout.alert_parts, alert)
    topic = Topic(creature=alert.creature)
    return Letter(f"alert {_key(alert)}", alert.at, topic, parts, mark_sent, "torpor digest")


def _in_order(messages: list[Letter], others: list[Letter]) -> list[Letter]:
    """Sorts by time, but keeps each creature's messages in their order if the clock jumped."""
    latest: dict[str, datetime] = {}
    steady = []
    for letter in messages:
        name = letter.topic.creature
        latest[name] = max(letter.at, latest.get(name, letter.at))
        steady.append(replace(letter, at=latest[name]))
    return sorted(steady + others, key=lambda letter: letter.at)


def _key(alert: RaisedAlert) -> str:
    """The id alone would not do, since that of a destroyed creature's alert is used again."""
    return f"{alert.id} {alert.at.timestamp()}"


def _number(message: Message) -> int:
    return int(message.id.removeprefix("e"))


def _stamps(home: Torpor) -> dict[str, Stamp]:
    root = home.paths.root
    stamps = {name: _stamp(f"{root}/{name}/journal.db") for name in home.names()}
    return stamps | {"/index": _stamp(str(home.paths.index))}


def _if_settled(stamp: Stamp) -> Stamp:
    """SQLite writes before readers see the commit, so a fresh change is looked at once more."""
    is_fresh = any(abs(time.time_ns() - written) < _FRESH_NANOSECONDS for written, _ in stamp)
    return () if is_fresh else stamp


def _stamp(database: str) -> Stamp:
    """Changes whenever the database does. An empty log is what a mere reader leaves."""
    found = []
    for path in (database, f"{database}-wal"):
        try:
            about = os.stat(path)  # noqa: PTH116
        except FileNotFoundError:
            continue
        if about.st_size:
            found.append((about.st_mtime_ns, about.st_size))
    return tuple(found)
