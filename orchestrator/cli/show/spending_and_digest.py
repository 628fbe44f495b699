"""Spending and the digest, as the operator reads them."""

from orchestrator.cli.show.dreams import TIER_STYLES
from orchestrator.cli.terminal import Piece, hang, moment, say, table
from orchestrator.text import brief, count, dollars
from orchestrator.views.digest import Activity, Digest
from orchestrator.views.spending import Spending

_MOST_LINES = 8


def show_spending(spending: Spending) -> None:
    if not spending.rows:
        return say("Nothing was spent in that time.")
    groups = {"CREATURE": spending.by_creature, "DAY": spending.by_day, "PHASE": spending.by_phase}
    for heading, totals in groups.items():
        table(
            [heading.ljust(12), "COST".ljust(8), "CALLS", "FROM CACHE"],
            (
                [key, dollars(t.usd), f"{t.calls:,}", f"{t.cache_share:.0%}"]
                for key, t in totals.items()
            ),
        )
        say()
    if spending.unsettled_usd:
        say(f"{dollars(spending.unsettled_usd)} of this is the worst case of unfinished calls.")
    return say(
        (f"{dollars(spending.total_usd)} in all. ", "bold"),
        f"{spending.cache_share:.0%} of the prompt tokens came from the cache.",
    )


def show_digest(digest: Digest) -> None:
    say((f"Since {moment(digest.since)}", "bold"), f" · {dollars(digest.spent_usd)} spent")
    held = [need for need in digest.needs if need.kind == "held"]
    if digest.needs_you or held:
        say(("\nNeeds you", "bold yellow"))
    for glance in digest.needs_you:
        if glance.state in ("parked", "waiting"):
            hang(["  "], f"{glance.name} is {glance.state}. {glance.reason}")
        if glance.question:
            hang(["  "], f"{glance.name} asks: {glance.question}")
        if glance.proposals_waiting:
            hang(
                ["  "],
                f"{count(glance.proposals_waiting, 'proposal')}: torpor review {glance.name}",
            )
    for need in held:
        hang(["  "], f"{need.text}: torpor memory held {need.creature}")
    if told := [alert for alert in digest.alerts if alert.kind != "proposal"]:
        say(("\nAlerts and reports", "bold"))
    for alert in told:
        source = f"{alert.creature} writes: " * (alert.kind in ("report", "question"))
        hang([(f"  {moment(alert.at)}  ", "dim")], source + alert.text)
    for doings in digest.creatures:
        _show_doings(doings)
    if digest.quiet or not digest.creatures:
        say(f"\n{count(digest.quiet, 'creature')} slept throughout.")


def _show_doings(doings: Activity) -> None:
    wakes = count(doings.wakes, "wake") + f" ({doings.cut_short} cut short)" * bool(
        doings.cut_short
    )
    dreams = count(doings.dreams, "dream") + f" ({doings.failed_dreams} more failed)" * bool(
        doings.failed_dreams
    )
    totals = [wakes, count(doings.actions, "action"), dreams, dollars(doings.spent_usd)]
    say((f"\n{doings.name}  ", "bold"), (" · ".join(totals), "dim"))
    if doings.reflection:
        hang(["  "], (brief(doings.reflection, 600), "italic"))
    rows: list[tuple[str, list[Piece]]] = [("Creator", [text]) for text in doings.evaluations]
    rows += [("refuted", [f'"{claim}"']) for claim in doings.refuted]
    for change in sorted(doings.changes, key=lambda change: change.tier != "RED"):
        rows.append(
            (
                change.action,
                [(change.tier, TIER_STYLES.get(change.tier, "")), f" {change.id} {change.text}"],
            )
        )
    for label, pieces in rows[:_MOST_LINES]:
        hang([(f"  {label:<9}", "dim")], *pieces)
    if rows[_MOST_LINES:]:
        say((f"  and {len(rows) - _MOST_LINES} more: torpor memory log {doings.name}", "dim"))
