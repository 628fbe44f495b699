"""Carries mail between the creatures of one group. The docstring of `Mail` is a prompt."""

from datetime import timedelta

from pydantic import BaseModel, Field

from orchestrator.errors import Refused, TorporError
from orchestrator.home.future_dates import is_ahead
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import Records
from orchestrator.journal import mail_and_watches
from orchestrator.journal.events import Event, Kind, Payload, Phase, is_a
from orchestrator.journal.payloads import Heard, MailReceived, MailSent, WakeStarted
from orchestrator.memory.tool_inputs import Text
from orchestrator.redaction.credential_shapes import refuse_secrets
from orchestrator.settings.files import creature_settings
from orchestrator.text import brief

_MAILBOX = 10
_DAY = timedelta(days=1)


class Mail(BaseModel):
    """Write to another creature of your group. It is woken to read it, which costs money, so send
    work and results, and no thanks. You share no files. An answer will wake you."""

    to: Text = Field(max_length=40, description="Its name.")
    text: Text = Field(max_length=4000)


def group_mates(records: Records) -> list[str]:
    home = records.creature.home
    group = records.settings.group
    if not group:
        return []
    others = [name for name in home.names() if name != records.name]
    return [name for name in others if _is_in_group(home.place_for(name), group)]


def send(records: Records, mail: Mail) -> str:
    refuse_secrets(mail.text)
    home = records.creature.home
    name = mail.to.lower()
    if (
        name == records.name
        or name not in home.names()
        or not _is_in_group(home.place_for(name), records.settings.group)
    ):
        mates = brief(", ".join(group_mates(records)), 1000) or "nobody else"
        raise Refused(f"You cannot write to {brief(name, 40)}. Your group has: {mates}.")
    if len(_in_the_last_day(records, MailSent)) >= records.settings.mail.per_day:
        raise Refused(f"You may send {records.settings.mail.per_day} letters in 24 hours.")
    try:
        with Records(home.place_for(name), records.clock) as recipient:
            outcome = _deliver(recipient, records.name, mail.text, _place_in_chain(records))
    except TorporError:
        raise Refused(f"{name} cannot take mail now. Try again later.") from None
    records.journal.append(Phase.HOST, MailSent, to=name)
    return outcome


def _in_the_last_day(records: Records, kind: type[Payload]) -> list[Event[Payload]]:
    now = records.clock.now()
    recent = records.journal.after_time(now - _DAY, kind)
    return [event for event in recent if not is_ahead(event.at, now)]


def _place_in_chain(records: Records) -> int:
    """Gives a new letter's place in its exchange: one after the letters that woke its sender."""
    journal = records.journal
    started = journal.last(WakeStarted)
    latest = 0
    for heard in journal.since(started.id if started else 0, Heard):
        letter = journal.get(heard.data["event"])
        if letter and is_a(letter, MailReceived) and letter.data["rouses"]:
            latest = max(latest, letter.data["chain"])
    return latest + 1


def _deliver(recipient: Records, sender: str, text: str, chain: int) -> str:
    journal = recipient.journal
    name = recipient.name
    unread = sum(event.kind == Kind.MAIL for event in mail_and_watches.unheard(journal))
    if unread >= _MAILBOX:
        raise Refused(f"{name} has {_MAILBOX} unread letters. Wait until it has woken.")
    # Past this, a letter waits for the next wake. With nobody woken to answer, the exchange ends.
    now = recipient.clock.now()
    woken = sum(event.data["rouses"] for event in _in_the_last_day(recipient, MailReceived))
    # A slow exchange, as when each day's budget ends it for that day, never reaches a daily limit.
    most = recipient.settings.mail.wakes_per_day
    rouses = woken < most and chain <= 2 * most
    journal.append(Phase.HOST, MailReceived, text, sender=sender, rouses=rouses, chain=chain)
    if rouses and recipient.index.bring_forward(name, now):
        return f"Sent. {name} is woken to read it."
    return f"Sent. {name} will read it at its next wake."


def _is_in_group(creature: CreaturePaths, group: str | None) -> bool:
    try:
        return group is not None and creature_settings(creature).group == group
    except TorporError:
        return False
