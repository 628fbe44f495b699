"""Spending and the digest, as the operator reads them."""

from orchestrator.cli.show.dreams import TIER_STYLES
from orchestrator.cli.terminal import Piece, hang, moment, say, table
from orchestrator.text import brief, count, dollars
from orchestrator.views.digest import Activity, Digest
from orchestrator.views.spending import Spending

_MOST_LINES = 8


def show_spending(spending: Spending) -> None:
    if not spending.rows:
        say("Nothing was spent in that time.")
        return
    groups = {"CREATURE": spending.by_creature, "DAY": spending.by_day, "PHASE": spending.by_phase}
    for heading, totals in groups.items():
        table(
            [heading.ljust(12), "COST".ljust(8), "CALLS", "FROM CACHE"],
            (
                [key, dollars(total.usd), f"{total.calls:,}", f"{total.cache_share:.0%}"]
                for key, total in totals.items()
            ),
        )
        say()
    if spending.unsettled_usd:
        say(f"{dollars(spending.unsettled_usd)} of this is the worst case of unfinished calls.")
    say(
        (f"{dollars(spending.total_usd)} in all. ", "bold"),
        f"{spending.cache_share:.0%} of the prompt tokens came from the cache.",
    )


def show_digest(digest: Digest) -> None:
    say((f"Since {moment(digest.since)}", "bold"), f" · {dollars(digest.spent_usd)} spent")
    held = [need for need in digest.needs if need.kind == "held"]
    calls = [need for need in digest.needs if need.kind == "call"]
    if digest.needs_you or held or calls:
        say(("\nNeeds you", "bold yellow"))
    for summary in digest.needs_you:
        if summary.state in ("parked", "waiting"):
            hang(["  "], f"{summary.name} is {summary.state}. {summary.reason}")
        if summary.question:
            hang(["  "], f"{summary.name} asks: {summary.question}")
        if summary.proposals_waiting:
            proposals = count(summary.proposals_waiting, "proposal")
            hang(["  "], f"{proposals}: torpor review {summary.name}")
    for need in calls:
        hang(["  "], f"{need.text}: torpor decisions {need.creature}")
    for need in held:
        hang(["  "], f"{need.text}: torpor memory held {need.creature}")
    alerts = [alert for alert in digest.alerts if alert.kind not in ("proposal", "call")]
    if alerts:
        say(("\nAlerts and reports", "bold"))
    for alert in alerts:
        source = f"{alert.creature} writes: " if alert.kind in ("report", "question") else ""
        mark = ("[refuted] " if alert.correction else "", "bold red")
        hang([(f"  {moment(alert.at)}  ", "dim")], source, mark, alert.text)
    for activity in digest.creatures:
        _show_activity(activity)
    if digest.quiet or not digest.creatures:
        say(f"\n{count(digest.quiet, 'creature')} slept throughout.")


def _show_activity(activity: Activity) -> None:
    wakes = count(activity.wakes, "wake")
    if activity.cut_short:
        wakes += f" ({activity.cut_short} cut short)"
    dreams = count(activity.dreams, "dream")
    if activity.failed_dreams:
        dreams += f" ({activity.failed_dreams} more failed)"
    totals = [wakes, count(activity.actions, "action"), dreams, dollars(activity.spent_usd)]
    say((f"\n{activity.name}  ", "bold"), (" · ".join(totals), "dim"))
    if activity.reflection:
        hang(["  "], (brief(activity.reflection, 600), "italic"))
    rows: list[tuple[str, list[Piece]]] = [("Creator", [text]) for text in activity.evaluations]
    rows += [("refuted", [f'"{claim}"']) for claim in activity.refuted]
    for change in sorted(activity.changes, key=lambda change: change.tier != "RED"):
        tier = (change.tier, TIER_STYLES.get(change.tier, ""))
        rows.append((change.action, [tier, f" {change.id} {change.text}"]))
    for label, pieces in rows[:_MOST_LINES]:
        hang([(f"  {label:<9}", "dim")], *pieces)
    if len(rows) > _MOST_LINES:
        say((f"  and {len(rows) - _MOST_LINES} more: torpor memory log {activity.name}", "dim"))
