"""The pages that span the home."""

from datetime import timedelta

from orchestrator.daemon import process as daemon
from orchestrator.settings.files import home_settings
from orchestrator.views import spending
from orchestrator.views.attention import AttentionItem, attention_items
from orchestrator.views.digest import digest_of, latest_reflections, oldest_proposals
from orchestrator.views.summary import busiest_first, creature_summaries
from orchestrator.web.charts import cost_chart
from orchestrator.web.rendering import Page, Pagination
from orchestrator.web.routing import Days, Handlers, Number, Site

PAGES: Handlers[Page] = Handlers()
_DAY = timedelta(days=1)
_CARDS, _NEEDS, _NEWS = 12, 6, 4


@PAGES.at("/")
def overview(site: Site, page: Number = 1, find: str = "") -> Page:
    home, seen = site.home, creature_summaries(site.home, site.clock)
    wanted = [glance for glance in seen if find.strip().lower() in glance.name]
    digest = digest_of(home, site.clock, site.clock.now() - _DAY, seen, slice(_NEWS))
    cards = Pagination.of(busiest_first(wanted), page, _CARDS)
    values = {
        "everyone": len(seen),
        "cards": cards,
        "reflections": latest_reflections(home, site.clock, [card.name for card in cards.items]),
        **_needs(site, Pagination.of(digest.needs, 1, _NEEDS)),
        "digest": digest,
        "spent_today": sum(glance.spent_today_usd for glance in seen),
        "cap": home_settings(home).budget.home_daily_usd,
        "is_up": daemon.is_up(home),
    }
    return Page("overview", values)


@PAGES.at("/needs")
def waiting(site: Site, page: Number = 1) -> Page:
    found = attention_items(site.home, creature_summaries(site.home, site.clock))
    return Page("needs", _needs(site, Pagination.of(found, page, 20)))


def _needs(site: Site, leaf: Pagination[AttentionItem]) -> dict[str, object]:
    return {"needs": leaf, "proposals": oldest_proposals(site.home, site.clock, leaf.items)}


@PAGES.at("/digest")
def news(site: Site, page: Number = 1) -> Page:
    size, seen = 2 * _NEWS, creature_summaries(site.home, site.clock)
    part = slice((page - 1) * size, page * size)
    found = digest_of(site.home, site.clock, site.clock.now() - _DAY, seen, part)
    alerts = Pagination.of(found.alerts[::-1], page, 20)
    pages = max(-(-(len(seen) - found.quiet) // size), alerts.pages)
    shown = alerts.items if page <= alerts.pages else []
    return Page(
        "digest", {"digest": found, "alerts": shown, "leaf": Pagination([], page, pages, 0)}
    )


@PAGES.at("/spending")
def cost(site: Site, days: Days = 30, page: Number = 1) -> Page:
    by_day = spending.by_day_and_phase(site.home, site.clock, days)
    spenders = sorted(
        creature_summaries(site.home, site.clock), key=lambda glance: -glance.spent_today_usd
    )
    values = {
        "chart": cost_chart(by_day),
        "days": days,
        "total": sum(sum(day.values()) for day in by_day.values()),
        "spenders": Pagination.of(spenders, page, 20),
    }
    return Page("spending", values)


@PAGES.at("/spawn")
def spawn(site: Site) -> Page:
    return Page("spawn", {"settings": home_settings(site.home)})
