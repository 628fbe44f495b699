"""What creatures are doing, as the operator reads it."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from orchestrator.cli.show.apps import app_row
from orchestrator.cli.terminal import Piece, hang, moment, near, say, table
from orchestrator.text import brief, count, dollars
from orchestrator.views.summary import CreatureSummary

if TYPE_CHECKING:
    from orchestrator.views.memory_quality import Quality, Share
    from orchestrator.views.status import Status

NOT_UP = "No orchestrator is running, so nobody wakes by itself. Start one with: torpor up -d"
HEADINGS = ["NAME", "STATE", "TODAY", "LAST DREAM", "NEXT WAKE", "WHY"]
_STATE_WORDS = {"deep_sleep": "in deep sleep", "night_pass": "in its night pass"}
_TRIGGERS_SHOWN = 10
_STATE_STYLES = {
    "night_pass": "blue",
    "reflecting": "blue",
    "awake": "bold green",
    "dreaming": "blue",
    "deep_sleep": "blue",
    "parked": "bold red",
    "waiting": "yellow",
    "paused": "dim",
}


def show_summaries(glances: Sequence[CreatureSummary]) -> None:
    if not glances:
        say('No creatures yet. Try `torpor demo`, or `torpor spawn NAME --purpose "…"`.')
        return
    table(HEADINGS, map(summary_row, glances))


def summary_row(glance: CreatureSummary) -> list[Piece]:
    """Gives one creature's cells in the table of `torpor ls`."""
    why = ""
    if glance.question:
        why += f'It asks: "{brief(glance.question, 200)}" '
    if glance.proposals_waiting:
        why += f"{count(glance.proposals_waiting, 'proposal')} to review. "
    why += brief(glance.reason, 200)
    return [
        glance.name,
        (glance.state, _STATE_STYLES.get(glance.state, "")),
        dollars(glance.spent_today_usd),
        near(glance.last_dream),
        near(glance.next_wake),
        why,
    ]


def show_status(status: "Status") -> None:
    state = (_STATE_WORDS.get(status.state, status.state), _STATE_STYLES.get(status.state, ""))
    say((status.name, "bold"), " is ", state, f". {status.reason}")
    for label, text in _status_rows(status).items():
        if text:
            hang([(f"  {label:<12}", "dim")], text)
    notes = []
    if status.state == "parked":
        notes.append(f"When that is mended: torpor resume {status.name}")
    if status.next_wake and not status.orchestrator_up:
        notes.append(NOT_UP)
    for note in notes + status.attention:
        hang([("  ! ", "bold yellow")], note)


def _status_rows(status: "Status") -> dict[str, str | None]:
    """Gives each row's text by its label. A row without a text is not shown."""
    probation = ""
    if status.probation_wakes_left:
        probation = f"on probation for {count(status.probation_wakes_left, 'more wake')}"
    network = status.network
    if network == "allowlist":
        network += f": {', '.join(status.allowed_hosts)}"
    return {
        "purpose": status.purpose,
        "it said": status.parting_note,
        "but": status.correction,
        "next wake": _when(status.next_wake),
        "schedule": status.schedule,
        "triggers": _triggers(status),
        "app": app_row(status.app),
        "lived": f"{count(status.wakes, 'wake')}, {count(status.dreams, 'dream')}",
        "last dream": _when(status.last_dream),
        "memory": _memory_size(status),
        **_quality_rows(status.quality),
        "genome": probation,
        "fork of": status.forked_from,
        "group": status.group,
        "unread": count(status.messages_waiting, "message") if status.messages_waiting else "",
        "today": f"{dollars(status.spent_today_usd)} of {dollars(status.daily_cap_usd)}",
        "runs on": f"{status.model}, in {status.sandbox}",
        "network": network,
        "folder": status.folder,
    }


def _triggers(status: "Status") -> str:
    rows = [row for row in status.triggers if not row.id.startswith("schedule")]
    lines = []
    for row in rows[:_TRIGGERS_SHOWN]:
        text = f": {brief(row.text, 80)}" if row.text else ""
        lines.append(f"{row.id} ({row.owner}) {row.when}{text}")
        if row.trouble:
            lines.append(f"  {row.trouble}")
    if len(rows) > _TRIGGERS_SHOWN:
        lines.append(f"and {len(rows) - _TRIGGERS_SHOWN} more: torpor trigger list {status.name}")
    return "\n".join(lines)


def _when(at: datetime | None) -> str:
    return f"{moment(at)} ({near(at)})" if at else ""


def _memory_size(status: "Status") -> str:
    fullness = status.quality.fullness
    share = fullness.characters / fullness.budget
    parts = [f"{count(status.observations, 'observation')} ({share:.0%} full)"]
    numbers = {"rule": status.rules, "skill": status.skills, "candidate": status.candidates}
    parts += [count(number, noun) for noun, number in numbers.items() if number]
    return ", ".join(parts)


def _quality_rows(quality: "Quality") -> dict[str, str]:
    bases = ", ".join(f"{part.share:.0%} {basis}" for basis, part in quality.by_basis.items())
    dropped = ", ".join(f"{share.part} of {share.whole}" for share in quality.reflection_dropped)
    return {
        "by basis": bases,
        "citations": _share(quality.citations_refused, "refused in recent dreams"),
        "referee": _share(quality.turned_down, "turned down in recent dreams"),
        "rechecks": _share(quality.rechecks_failing, "failing"),
        "reflections": f"proposals dropped, the latest last: {dropped}" if dropped else "",
    }


def _share(share: "Share", what: str) -> str:
    return f"{share.part} of {share.whole} {what} ({share.share:.0%})" if share.whole else ""
