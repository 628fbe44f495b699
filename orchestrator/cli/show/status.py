"""What creatures are doing, as the operator reads it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from orchestrator.cli.terminal import Piece, hang, moment, near, say, table
from orchestrator.text import brief, count, dollars
from orchestrator.views.summary import CreatureSummary

if TYPE_CHECKING:
    from orchestrator.views.memory_quality import Quality, Share
    from orchestrator.views.status import Status

NOT_UP = "No orchestrator is running, so nobody wakes by itself. Start one with: torpor up -d"
HEADINGS = ["NAME", "STATE", "TODAY", "LAST DREAM", "NEXT WAKE", "WHY"]
_STATE_WORDS = {"deep_sleep": "in deep sleep", "night_pass": "in its night pass"}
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


def show_glances(glances: Sequence[CreatureSummary]) -> None:
    if not glances:
        return say('No creatures yet. Try `torpor demo`, or `torpor spawn NAME --purpose "…"`.')
    return table(HEADINGS, map(glance_row, glances))


def glance_row(glance: CreatureSummary) -> list[Piece]:
    waiting = glance.proposals_waiting
    return [
        glance.name,
        (glance.state, _STATE_STYLES.get(glance.state, "")),
        dollars(glance.spent_today_usd),
        near(glance.last_dream),
        near(glance.next_wake),
        f'It asks: "{brief(glance.question, 200)}" ' * bool(glance.question)
        + f"{count(waiting, 'proposal')} to review. " * bool(waiting)
        + brief(glance.reason, 200),
    ]


def show_status(status: "Status") -> None:
    state = (
        _STATE_WORDS.get(status.state, status.state),
        _STATE_STYLES.get(status.state, ""),
    )
    say((status.name, "bold"), " is ", state, f". {status.reason}")
    rows = {
        "purpose": status.purpose,
        "it said": status.parting_note,
        "next wake": status.next_wake and f"{moment(status.next_wake)} ({near(status.next_wake)})",
        "schedule": status.schedule,
        "lived": f"{count(status.wakes, 'wake')}, {count(status.dreams, 'dream')}",
        "last dream": status.last_dream
        and f"{moment(status.last_dream)} ({near(status.last_dream)})",
        "memory": _size(status),
        **_quality(status.quality),
        "genome": status.probation_wakes_left
        and f"on probation for {count(status.probation_wakes_left, 'more wake')}",
        "fork of": status.forked_from,
        "group": status.group,
        "unread": status.messages_waiting and count(status.messages_waiting, "message"),
        "today": f"{dollars(status.spent_today_usd)} of {dollars(status.daily_cap_usd)}",
        "runs on": f"{status.model}, in {status.sandbox}",
        "network": status.network
        + f": {', '.join(status.allowed_hosts)}" * (status.network == "allowlist"),
        "folder": status.folder,
    }
    for label, value in rows.items():
        if value:
            hang([(f"  {label:<12}", "dim")], str(value))
    notes = [f"When that is mended: torpor resume {status.name}"] * (status.state == "parked")
    notes += [NOT_UP] * bool(status.next_wake and not status.orchestrator_up)
    for note in notes + status.attention:
        hang([("  ! ", "bold yellow")], note)


def _size(status: "Status") -> str:
    full = status.quality.fullness
    numbers = {"rule": status.rules, "skill": status.skills, "candidate": status.candidates}
    parts = [
        f"{count(status.observations, 'observation')} ({full.characters / full.budget:.0%} full)"
    ]
    return ", ".join(parts + [count(number, noun) for noun, number in numbers.items() if number])


def _quality(quality: "Quality") -> dict[str, str]:
    def told(share: "Share", what: str) -> str:
        return f"{share.part} of {share.whole} {what} ({share.share:.0%})" if share.whole else ""

    dropped = ", ".join(f"{share.part} of {share.whole}" for share in quality.reflection_dropped)
    return {
        "by basis": ", ".join(
            f"{part.share:.0%} {basis}" for basis, part in quality.by_basis.items()
        ),
        "citations": told(quality.citations_refused, "refused in recent dreams"),
        "rechecks": told(quality.rechecks_failing, "failing"),
        "reflections": dropped and f"proposals dropped, the latest last: {dropped}",
    }
