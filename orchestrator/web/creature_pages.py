"""The pages of one creature."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any, Literal

from orchestrator.actions.creature import Creature
from orchestrator.errors import TorporError
from orchestrator.journal.events import event_number
from orchestrator.views.memory_lists import by_tier
from orchestrator.web import charts
from orchestrator.web.diffs import file_diffs, plain_diffs
from orchestrator.web.message_files import MESSAGES, PICTURES
from orchestrator.web.rendering import Page, Pagination
from orchestrator.web.routing import CREATURE, Days, Handlers, Limit, Number, Site

PAGES: Handlers[Page] = Handlers()
Shelf = Literal["held", "RED", "YLW", "GRN", "candidates", "rules", "skills", "purposes"]

_EVENTS = 60
_EVENTS_BEFORE = 6
_RECENT_EPISODES = 9
_EPISODES = 50
_DREAMS = 6
_CHARTED_WAKES = 50
_PATCH_CHARACTERS = 500_000


def creature_page(
    creature: Creature, template: str, latest: int | None = None, **values: Any
) -> Page:
    """Adds what every creature's page shows. Its live stream goes on after the event `latest`."""
    summary = creature.summary()
    if latest is None:
        latest = creature.journal.latest()
    return Page(template, {"name": creature.name, "summary": summary, "latest": latest, **values})


@PAGES.at(CREATURE)
def activity_page(creature: Creature) -> Page:
    status = creature.status()
    events = creature.journal.events(limit=_EVENTS)
    episodes = creature.journal.timeline(limit=_RECENT_EPISODES)
    latest = events[-1].id
    corrections = creature.journal.corrections(since=events[0].id)
    return creature_page(
        creature,
        "activity",
        latest,
        status=status,
        events=events,
        episodes=episodes,
        corrections=corrections,
    )


@PAGES.at(f"{CREATURE}/timeline")
def timeline_page(creature: Creature, before: Number | None = None) -> Page:
    episodes = creature.journal.timeline(before=before, limit=_EPISODES + 1)
    shown = episodes[:_EPISODES]
    older = event_number(shown[-1].last) if len(episodes) > _EPISODES else None
    return creature_page(creature, "timeline", episodes=shown, older=older)


@PAGES.at(f"{CREATURE}/events/{{id}}")
def event_page(creature: Creature, id: str, quote: str = "") -> Page:
    event = creature.journal.event(id)
    after = max(0, event.id - _EVENTS_BEFORE - 1)
    around = creature.journal.events(after=after, limit=_EVENTS)
    corrections = creature.journal.corrections(since=after)
    return creature_page(
        creature,
        "event",
        event=event,
        around=around,
        quote=quote,
        corrections=corrections,
    )


@PAGES.at(f"{CREATURE}/dreams")
def dreams_page(creature: Creature, before: Number | None = None) -> Page:
    latest = creature.journal.latest()
    return creature_page(
        creature,
        "dreams",
        latest,
        dreams=creature.dreams.page(before=before, limit=_DREAMS),
        undone=creature.memory.undone(),
        so_far=creature.dreams.checks_so_far(),
    )


@PAGES.at(f"{CREATURE}/memory")
def memory_page(creature: Creature, shelf: Shelf | None = None, page: Number = 1) -> Page:
    overview = creature.memory.overview()
    memory = overview.memory
    lists: dict[str, Sequence[object]] = {
        "held": list(memory.held.values()),
        **{tier.value: entries for tier, entries in by_tier(memory).items()},
        "candidates": overview.candidates,
        "rules": list(memory.rules.values()),
        "skills": list(memory.skills.values()),
        "purposes": overview.purposes,
    }
    sections: dict[str, Pagination[object]]
    if shelf:
        sections = {shelf: Pagination.of(lists[shelf], page, 50)}
    else:
        sections = {key: Pagination.of(items, 1, 15) for key, items in lists.items()}
    return creature_page(
        creature,
        "memory",
        memory=memory,
        sections=sections,
        decision_ids=creature.memory.decision_ids(memory),
        fullness=overview.fullness,
        warnings=overview.warnings,
    )


@PAGES.at(f"{CREATURE}/search")
def search_page(creature: Creature, q: str = "") -> Page:
    return creature_page(creature, "search", q=q, hits=creature.memory.recall(q, limit=20))


@PAGES.at(f"{CREATURE}/changes")
def changes_page(creature: Creature, last: Limit = 20) -> Page:
    newest_first = creature.memory.log(last=last)[::-1]
    return creature_page(creature, "changes", log=newest_first, last=last)


@PAGES.at(f"{CREATURE}/memory/{{id}}")
def entry_page(creature: Creature, id: str) -> Page:
    entry = creature.memory.why(id)
    memory = creature.memory.read()
    hold = next((hold for hold in memory.held.values() if hold.entry_id == entry.id), None)
    return creature_page(
        creature, "entry", story=entry, skill=memory.skills.get(entry.id), hold=hold
    )


@PAGES.at(f"{CREATURE}/proposals")
def proposals_page(creature: Creature, page: Number = 1) -> Page:
    newest_first = reversed(creature.proposals.all())
    pending_first = sorted(newest_first, key=lambda proposal: proposal.state != "pending")
    return creature_page(
        creature,
        "proposals",
        proposals=Pagination.of(pending_first, page, 20),
        evaluations=creature.genome.evaluations(last=5)[::-1],
    )


@PAGES.at(f"{CREATURE}/proposals/{{id}}")
def review_page(creature: Creature, id: str) -> Page:
    review = creature.proposals.review(id)
    files = file_diffs(review.diff, creature.proposals.patch(id))
    return creature_page(creature, "review", review=review, proposal=review.proposal, files=files)


@PAGES.at(f"{CREATURE}/charts")
def charts_page(creature: Creature, days: Days = 30) -> Page:
    figures = creature.figures(last=_CHARTED_WAKES)
    return creature_page(
        creature,
        "charts",
        days=days,
        cost=charts.cost_chart(creature.cost_by_day(days)),
        tiers=charts.memory_chart(creature.memory.tiers_by_day(days=days)),
        referee=charts.referee_chart(creature.memory.rulings_by_day(days=days)),
        figures=charts.figure_charts(figures),
        changes=figures.changes,
    )


@PAGES.at(f"{CREATURE}/triggers")
def triggers_page(creature: Creature) -> Page:
    return creature_page(creature, "triggers", triggers=creature.triggers.all())


@PAGES.at(f"{CREATURE}/app")
def app_page(creature: Creature, lines: Limit = 100) -> Page:
    return creature_page(
        creature, "app", app=creature.app.status(), log=creature.app.logs(lines=lines)
    )


@PAGES.at(f"{CREATURE}/work")
def work_page(site: Site, creature: Creature, branch: str | None = None) -> Page:
    """Lists every branch, and shows the patches of one: the one asked for, or the checked out."""
    work = None
    trouble = ""
    try:
        with site.long_request():
            work = creature.repository.diff()
    except TorporError as error:
        trouble = str(error)
    shown = branch or (work.checked_out if work else None)
    return creature_page(
        creature,
        "work",
        upstream=creature.repository.state(),
        forge=creature.forge.state(),
        work=work,
        trouble=trouble,
        shown=shown,
        most=_PATCH_CHARACTERS,
        diffs=lambda patch: plain_diffs(patch[:_PATCH_CHARACTERS]),
    )


@PAGES.at(f"{CREATURE}/files")
def files_page(site: Site, creature: Creature, path: str = "") -> Page:
    with site.long_request():
        file = creature.workspace.look(path)
    place = PurePosixPath(file.path)
    way = [step for step in (*reversed(place.parents), place) if step.name]
    return creature_page(creature, "files", file=file, place=place, way=way)


@PAGES.at(MESSAGES)
def messages_page(creature: Creature, last: Limit = 50) -> Page:
    latest = creature.journal.latest()
    return creature_page(
        creature,
        "messages",
        latest,
        messages=creature.messages(last=last),
        last=last,
        questions=creature.questions(),
        why_not_now=creature.why_not_now(),
        pictures=tuple(PICTURES),
    )
