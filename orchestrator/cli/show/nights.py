"""The night pass, reflections and a group's pool, as the operator reads them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from orchestrator.cli.show.dreams import row, show_change, show_refusal
from orchestrator.cli.terminal import hang, say
from orchestrator.memory.candidates import Standing
from orchestrator.memory.changes import Action
from orchestrator.memory.night_report import NightReport
from orchestrator.memory.pool import Shared
from orchestrator.text import brief, count, dollars

if TYPE_CHECKING:
    from orchestrator.dreaming.night import Night
    from orchestrator.dreaming.reflection import Reflection

_MOST_ITEMS = 18
"""Each item takes two lines, so this many fill a screen."""
_TEXT_WIDTH = 70


def show_report(report: NightReport, name: str, whole: bool = False) -> None:
    sections = {
        f"Ready: torpor memory keep {name} ID, or reject": [
            (claim.id, claim.text, _counts(claim)) for claim in report.ready
        ],
        "Doubtful": [(entry.id, entry.text, entry.why) for entry in report.doubtful],
        "Waiting": [
            (claim.id, claim.text, f"{_counts(claim)}; lacks {', '.join(claim.lacks)}")
            for claim in report.waiting
        ],
        "Already in memory": [
            ("", pair.text, f"{pair.id} repeats {pair.other_id}") for pair in report.in_memory
        ],
        "Near-duplicates, for you or a dream to judge": [
            (pair.id, pair.text, f"{pair.other_id}: {pair.other_text}")
            for pair in report.near_duplicates
        ],
        "Still relevant?": [(entry.id, entry.text, entry.why) for entry in report.stale],
    }
    filled = {title: items for title, items in sections.items() if items}
    for title, items in filled.items():
        shown = items if whole else items[: _MOST_ITEMS // len(filled)]
        more = f" ({len(shown)} of {len(items)}; --all shows the rest)" if shown != items else ""
        say((title, "bold"), (more, "dim"))
        for item_id, text, detail in shown:
            if not whole:
                text = brief(text, _TEXT_WIDTH)
                detail = brief(detail, 2 * _TEXT_WIDTH)
            hang([(f"  {item_id:<6}", "cyan")], text, (f"\n{detail}", "dim"))
    if not filled:
        say("Nothing is ready, waiting, doubtful, duplicated or stale.")
    full = report.fullness
    left_out = f" The prompt leaves out {full.left_out:,}." if full.left_out else ""
    say(
        (f"\nMemory is {full.characters / full.budget:.0%} full. ", "bold"),
        f"Observations take {full.characters:,} of {full.budget:,} characters.{left_out}\n",
        f"Rules: {full.rules} of {full.max_rules}. Skills: {full.skills} of {full.max_skills}.",
    )


def _counts(standing: Standing) -> str:
    numbers = {"sighting": standing.sightings, "context": standing.contexts, "day": standing.days}
    counts = ", ".join(count(number, noun) for noun, number in numbers.items())
    return f"{counts}, score {standing.score:g}"


def show_night(night: "Night", name: str) -> None:
    say((night.id, "bold blue"), f"  {night.summary}")
    for change in night.changes:
        show_change(change, with_evidence=False)
    say()
    show_report(night.report, name)


def show_reflection(reflection: "Reflection", name: str) -> None:
    dropped = f"{len(reflection.dropped)} of {count(reflection.proposed, 'proposal')} dropped"
    say(
        (reflection.id or "", "bold blue"), (f"  {dropped} · {dollars(reflection.cost_usd)}", "dim")
    )
    hang(["  "], (reflection.summary, "italic"))
    for change in reflection.changes:
        show_change(change, with_evidence=False)
    for refusal in reflection.dropped:
        show_refusal(refusal, "dropped")
    if reflection.shared:
        row("shared", f"{', '.join(reflection.shared)}, with its group")
    if any(change.action == Action.HELD for change in reflection.changes):
        say(f"What is held waits for you: torpor memory held {name}")


def show_pool(pool: Sequence[Shared], groups: Sequence[str]) -> None:
    for number, shared in enumerate(pool, 1):
        origin = f"{shared.creature} {shared.entry}, {shared.date}" if shared.creature else "yours"
        hang([(f"{number:>3}  ", "cyan")], shared.text, (f"\n{origin}", "dim"))
    if not pool:
        say(f"Nothing is shared in that group. Groups with a pool: {', '.join(groups) or 'none'}.")
