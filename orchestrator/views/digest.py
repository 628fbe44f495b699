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
from orchestrator.views.corrected_alerts import ShownAlert, with_corrections
from orchestrator.views.summary import CreatureSummary, creature_summaries

_NEWS = (Action.KEPT, Action.RETIRED, Action.HELD, Action.DOUBTED)
_AMOUNT_OF_TIME = re.compile(r"(\d+(?:\.\d+)?) *([mhdw])(?:in|inute|our|ay|eek)?s?")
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
    """This is the reflection of its latest dream."""
    refuted: list[str]
    changes: list[Changed]
    evaluations: list[str]


@dataclass(frozen=True)
class Digest:
    since: datetime
    spent_usd: float
    needs_you: list[CreatureSummary]
    alerts: list[ShownAlert]
    creatures: list[Activity]
    quiet: int
    """This counts the creatures that did nothing."""
    needs: list[AttentionItem]


def parse_since(text: str, now: datetime) -> datetime:
    """Reads a time ago such as 12h, or a date such as 2030-01-31."""
    try:
        amount = _AMOUNT_OF_TIME.fullmatch(text.strip().lower())
        if amount:
            return now - timedelta(**{_UNITS[amount[2]]: float(amount[1])})
        return datetime.fromisoformat(text.strip()).astimezone(now.tzinfo)
    except (ValueError, OverflowError):
        raise TorporError(
            f"--since {brief(text, 40)!r} is no time. Write 30m, 12h, 1d, 2w or 2030-01-31."
        ) from None


def digest(home: Home, clock: Clock, since: datetime, name: str | None) -> Digest:
    seen = [summary for summary in creature_summaries(home, clock) if name in (None, summary.name)]
    return digest_of(home, clock, since, seen, only=name)


def digest_of(
    home: Home,
    clock: Clock,
    since: datetime,
    seen: list[CreatureSummary],
    part: slice | None = None,
    only: str | None = None,
) -> Digest:
    """Makes the digest of the creatures in `seen`.

    With `part`, it opens only that slice of them, counted from the one that spent most.
    """
    if not seen:
        return Digest(since, 0, [], [], [], 0, [])
    with TorporDb(home) as index:
        alerts = index.outbox.since(since, only)
        spent = index.ledger.spent_by_each(since)
    maybe_active = [
        summary.name
        for summary in seen
        if summary.last_event is None or summary.last_event >= since or summary.name in spent
    ]
    opened = maybe_active
    if part:
        opened = sorted(maybe_active, key=lambda name: -spent.get(name, 0))[part]
    activities = [
        _activity(records, since, spent.get(records.name, 0))
        for records in each_readable(home, clock, opened)
    ]
    active = [activity for activity in activities if _is_news(activity)]
    not_opened = len(maybe_active) - len(opened)
    corrected = {alert.creature for alert in alerts if alert.kind == "correction"}
    return Digest(
        since=since,
        spent_usd=spent.get(only, 0) if only else sum(spent.values()),
        needs_you=[summary for summary in seen if _needs_the_operator(summary)],
        alerts=with_corrections(alerts, each_readable(home, clock, corrected)),
        creatures=active,
        quiet=len(seen) - len(active) - not_opened,
        needs=attention_items(home, seen),
    )


def _is_news(activity: Activity) -> bool:
    return bool(activity.wakes or activity.dreams or activity.spent_usd or activity.changes)


def _needs_the_operator(summary: CreatureSummary) -> bool:
    is_stuck = summary.state in ("parked", "waiting")
    return bool(is_stuck or summary.proposals_waiting or summary.question)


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
    """Gives the proposal that has waited longest, for each creature among these items."""
    names = [item.creature for item in found if item.kind == "proposal"]
    return {
        records.name: proposal
        for records in each_readable(home, clock, names)
        for proposal in reversed(on_record(records).values())
        if proposal.state == ProposalState.PENDING
    }


def each_readable(home: Home, clock: Clock, names: Iterable[str]) -> Iterator[Records]:
    """Opens each with default settings and skips a damaged one, so that it hides no other."""
    for name in names:
        with suppress(TorporError), Records(home.creature(name), clock, Settings()) as records:
            _ = records.journal  # A damaged one must fail here, and not in the caller's loop.
            yield records


def _activity(records: Records, since: datetime, spent: float) -> Activity:
    forked = records.journal.last(Forked)
    if forked:  # What came before is its parent's news.
        since = max(since, forked.at + timedelta(microseconds=1))
    wakes = records.journal.after_time(since, WakeEnded)
    log = logs.records(records.creature.memory, logs.DREAMS, DreamRecord)
    failed_dreams = 0
    reflections: list[str] = []
    refuted: list[str] = []
    for dream in takewhile(lambda dream: dream.at >= since, log):  # Newest first.
        if dream.outcome == "failed":
            failed_dreams += 1
        else:
            reflections.append(dream.reflection)
            refuted += [v.claim for v in reversed(dream.verdicts) if v.verdict == "refuted"]
    evaluations = records.journal.after_time(since, EvaluationEnded)
    return Activity(
        name=records.name,
        wakes=len(wakes),
        cut_short=sum(wake.data["outcome"] != "slept" for wake in wakes),
        actions=sum(wake.data["actions"] for wake in wakes),
        dreams=len(reflections),
        failed_dreams=failed_dreams,
        spent_usd=spent,
        reflection=reflections[0] if reflections else "",
        refuted=refuted[::-1],
        changes=_memory_news(records, since),
        evaluations=[_evaluation_line(records, ended) for ended in evaluations],
    )


def _memory_news(records: Records, since: datetime) -> list[Changed]:
    """Gives the notable changes, oldest first, without the operator's own and without expiry."""
    news = []
    for record in takewhile(lambda record: record.at >= since, records.memory.log()):
        if record.author != Author.OPERATOR and not record.id.startswith("expiry"):
            news += [step.shown() for step in reversed(record.steps) if step.action in _NEWS]
    return news[::-1]


def _evaluation_line(records: Records, ended: Event[EvaluationEnded]) -> str:
    outcome: str = ended.data["outcome"]
    if outcome == "proposed":
        proposed = records.journal.tail(1, Proposed, before=ended.id)
        if not all(check["passed"] for event in proposed for check in event.data["gate"]):
            outcome = "failed the gate"
    title = ended.text.splitlines()[0] if ended.text else ""
    return f"{outcome}: {title}"
