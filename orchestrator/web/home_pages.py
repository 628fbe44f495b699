"""The pages that span the home."""

import math

from orchestrator.views.attention import AttentionItem
from orchestrator.views.summary import busiest_first
from orchestrator.web.charts import cost_chart
from orchestrator.web.rendering import Page, Pagination
from orchestrator.web.routing import Days, Handlers, Number, Site

PAGES: Handlers[Page] = Handlers()

_CARDS = 12
_NEEDS_IN_OVERVIEW = 6
_CREATURES_IN_OVERVIEW = 4
_CREATURES_IN_DIGEST = 8
_ROWS = 20


@PAGES.at("/")
def overview_page(site: Site, page: Number = 1, find: str = "") -> Page:
    torpor = site.torpor
    summaries = torpor.summaries()
    matching = [summary for summary in summaries if find.strip().lower() in summary.name]
    digest = torpor.digest_page(summaries, slice(_CREATURES_IN_OVERVIEW))
    cards = Pagination.of(busiest_first(matching), page, _CARDS)
    values = {
        "everyone": len(summaries),
        "cards": cards,
        "reflections": torpor.latest_reflections(card.name for card in cards.items),
        **_needs(site, Pagination.of(digest.needs, 1, _NEEDS_IN_OVERVIEW)),
        "digest": digest,
        "spent_today": sum(summary.spent_today_usd for summary in summaries),
        "cap": torpor.settings.read().budget.home_daily_usd,
        "is_up": torpor.daemon.is_up(),
    }
    return Page("overview", values)


@PAGES.at("/needs")
def needs_page(site: Site, page: Number = 1) -> Page:
    return Page("needs", _needs(site, Pagination.of(site.torpor.attention(), page, _ROWS)))


def _needs(site: Site, needs: Pagination[AttentionItem]) -> dict[str, object]:
    """Gives the rows for one page of items. Only those items' creatures are opened."""
    parked = [item for item in needs.items if item.kind == "parked"]
    decisions = site.torpor.decisions_behind(needs.items)
    on_other_pages = needs.total - len(needs.items)
    return {
        "needs": needs,
        "parked": parked,
        "decisions": decisions,
        "waiting": len(parked) + len(decisions) + on_other_pages,
    }


@PAGES.at("/decisions/{id}")
def decision_page(site: Site, id: str) -> Page:
    return Page("decision", {"decision": site.torpor.decision(id)})


@PAGES.at("/digest")
def digest_page(site: Site, page: Number = 1) -> Page:
    summaries = site.torpor.summaries()
    part = slice((page - 1) * _CREATURES_IN_DIGEST, page * _CREATURES_IN_DIGEST)
    digest = site.torpor.digest_page(summaries, part)
    alerts = Pagination.of(digest.alerts[::-1], page, _ROWS)
    active = len(summaries) - digest.quiet
    pages = max(math.ceil(active / _CREATURES_IN_DIGEST), alerts.pages)
    values = {
        "digest": digest,
        "alerts": alerts.items if page <= alerts.pages else [],
        "pagination": Pagination([], page, pages, 0),
    }
    return Page("digest", values)


@PAGES.at("/spending")
def spending_page(site: Site, days: Days = 30, page: Number = 1) -> Page:
    by_day = site.torpor.cost_by_day(days=days)
    spenders = sorted(site.torpor.summaries(), key=lambda summary: -summary.spent_today_usd)
    values = {
        "chart": cost_chart(by_day),
        "days": days,
        "total": sum(sum(day.values()) for day in by_day.values()),
        "spenders": Pagination.of(spenders, page, _ROWS),
    }
    return Page("spending", values)


@PAGES.at("/spawn")
def spawn_page(site: Site) -> Page:
    return Page("spawn", {"settings": site.torpor.settings.read()})
