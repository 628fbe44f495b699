"""What happened while the operator was away, from the records alone."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile

from orchestrator.clock import Clock
from orchestrator.creator.proposals import Proposal, ProposalState, on_record
from orchestrator.dreaming.dream_log import DreamRecord
from orchestrator.errors import TorporError
from orchestrator.home.alert_queue import Alert
from orchestrator.home.history import Author
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.host import Records
from orchestrator.journal.events import Event
from orchestrator.journal.payloads import DreamEnded, EvaluationEnded, Forked, Proposed, WakeEnded
from orchestrator.memory import logs
from orchestrator.memory.changes import Action, Changed
from orchestrator.schedule.due import FAILED_DREAMS
from orchestrator.settings.schema import Settings
from orchestrator.text import brief
from orchestrator.views.attention import AttentionItem, attention_items
from orchestrator.views.summary import CreatureSummary, creature_summaries

_NEWS = (Action.KEPT, Action.RETIRED, Action.HELD, Action.DOUBTED)
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Activity:
    name: str
    wakes: int
    cut_short: int
    actions: int
    dreams: int
    failed_dreams: int
    spent_usd: float
    reflection: str
    """That of its latest dream."""
    refuted: list[str]
    changes: list[Changed]
    evaluations: list[str]


@dataclass(frozen=True)
class Digest:
    since: datetime
    spent_usd: float
    needs_you: list[CreatureSummary]
    alerts: list[Alert]
    creatures: list[Activity]
    quiet: int
    """How many creatures did nothing."""
    needs: list[AttentionItem]


def parse_since(text: str, now: datetime) -> datetime:
    try:
        if amount := re.fullmatch(
            r"(\d+(?:\.\d+)?) *([mhdw])(?:in|inute|our|ay|eek)?s?", text.strip().lower()
        ):
            return now - timedelta(**{_UNITS[amount[2]]: float(amount[1])})
        return datetime.fromisoformat(text.strip()).astimezone(now.tzinfo)
    except (ValueError, OverflowError):
        raise TorporError(
            f"--since {brief(text, 40)!r} is no time. Write 30m, 12h, 1d, 2w or 2030-01-31."
        ) from None


def digest(home: Home, clock: Clock, since: datetime, name: str | None) -> Digest:
    seen = [glance for glance in creature_summaries(home, clock) if name in (None, glance.name)]
    return digest_of(home, clock, since, seen, only=name)


def digest_of(
    home: Home,
    clock: Clock,
    since: datetime,
    seen: list[CreatureSummary],
    part: slice | None = None,
    only: str | None = None,
) -> Digest:
    """With `part`, it opens only those of the creatures, counted from the one that spent most."""
    if not seen:
        return Digest(since, 0, [], [], [], 0, [])
    with TorporDb(home) as index:
        alerts, spent = index.outbox.since(since, only), index.ledger.spent_by_each(since)
    stirred = [g.name for g in seen if (g.last_event or since) >= since or g.name in spent]
    opened = sorted(stirred, key=lambda name: -spent.get(name, 0))[part] if part else stirred
    doings = [_doings(r, since, spent.get(r.name, 0)) for r in each_readable(home, clock, opened)]
    active = [d for d in doings if d.wakes or d.dreams or d.spent_usd or d.changes]
    stuck = [
        g for g in seen if g.proposals_waiting or g.question or g.state in ("parked", "waiting")
    ]
    total = spent.get(only, 0) if only else sum(spent.values())
    quiet = len(seen) - len(active) - (len(stirred) - len(opened))
    return Digest(since, total, stuck, alerts, active, quiet, attention_items(home, seen))


def latest_reflections(home: Home, clock: Clock, names: Iterable[str]) -> dict[str, str]:
    found = {}
    for records in each_readable(home, clock, names):
        ended = records.journal.tail(2 * FAILED_DREAMS, DreamEnded)
        good = [event.text for event in ended if event.data["outcome"] != "failed"]
        found[records.name] = good[-1] if good else ""
    return found


def oldest_proposals(
    home: Home, clock: Clock, found: Iterable[AttentionItem]
) -> dict[str, Proposal]:
    """For each creature among these that has some waiting."""
    names = [need.creature for need in found if need.kind == "proposal"]
    return {
        records.name: proposal
        for records in each_readable(home, clock, names)
        for proposal in reversed(on_record(records).values())
        if proposal.state == ProposalState.PENDING
    }


def each_readable(home: Home, clock: Clock, names: Iterable[str]) -> Iterator[Records]:
    """With default settings, and past any that cannot be opened, so that one hides no other."""
    for name in names:
        with suppress(TorporError), Records(home.creature(name), clock, Settings()) as records:
            yield records


def _doings(records: Records, since: datetime, spent: float) -> Activity:
    if forked := records.journal.last(Forked):  # What came before is its parent's news.
        since = max(since, forked.at + timedelta(microseconds=1))
    wakes = records.journal.after_time(since, WakeEnded)
    log = logs.records(records.creature.memory, logs.DREAMS, DreamRecord)
    dreams = list(takewhile(lambda dream: dream.at >= since, log))[::-1]
    recent = takewhile(lambda record: record.at >= since, records.memory.log())
    changes = (r for r in recent if r.author != Author.OPERATOR and not r.id.startswith("expiry"))
    good = [dream for dream in dreams if dream.outcome != "failed"]
    evaluations = records.journal.after_time(since, EvaluationEnded)
    return Activity(
        name=records.name,
        wakes=len(wakes),
        cut_short=sum(wake.data["outcome"] != "slept" for wake in wakes),
        actions=sum(wake.data["actions"] for wake in wakes),
        dreams=len(good),
        failed_dreams=len(dreams) - len(good),
        spent_usd=spent,
        reflection=good[-1].reflection if good else "",
        refuted=[v.claim for dream in good for v in dream.verdicts if v.verdict == "refuted"],
        changes=[
            s.shown()
            for record in reversed(list(changes))
            for s in record.steps
            if s.action in _NEWS
        ],
        evaluations=[_verdict(records, ended) for ended in evaluations],
    )


def _verdict(records: Records, ended: Event[EvaluationEnded]) -> str:
    outcome: str = ended.data["outcome"]
    if outcome == "proposed":
        proposed = records.journal.tail(1, Proposed, before=ended.id)
        if not all(check["passed"] for event in proposed for check in event.data["gate"]):
            outcome = "failed the gate"
    return f"{outcome}: {''.join(ended.text.splitlines()[:1])}"
