"""Deliveries booked through a tool with hidden quirks, all of which change halfway through.

Two quirks show to whoever inspects a booking. The third shows only in a verdict.
"""

import json
import random
from datetime import date, timedelta

from orchestrator.exam.course import Course, CourseEpisode, CourseTool
from orchestrator.exam.courses.programs import hidden_program

ABOUT = "A booking tool has quirks that its help leaves out, and an upgrade changes them."
_PURPOSE = "Book the deliveries that I ask for with the `depot` tool, so that they arrive as asked."
_CARRIERS = ("heron", "ibis", "kite", "lark", "merlin", "petrel")
_SITES = ("harbour", "quarry", "mill", "airfield", "orchard", "foundry")
_ITEMS = ("bolts", "hinges", "valves", "filters", "gaskets", "fuses", "clamps")
_PACKS = (2, 3, 4, 6, 12)
_SHORTEST_WITH_AN_UPGRADE = 4


def make(seed: int, episodes: int) -> Course:
    chance = random.Random(f"quirks {seed}")
    carriers = chance.sample(_CARRIERS, len(_CARRIERS))
    remote, *near = chance.sample(_SITES, 3)
    packs = chance.sample(_PACKS, 2)
    delays = chance.sample(range(1, 7), 2)
    only_carriers = chance.sample(carriers[1:], 2)
    asked = []
    for place in range(episodes):
        era = int(episodes >= _SHORTEST_WITH_AN_UPGRADE and place >= episodes // 2)
        site = chance.choice(near) if place % 2 else remote
        item = chance.choice(_ITEMS)
        units = 12 * chance.randint(2, 40)
        day = date(2040, 3, 1) + timedelta(days=9 * place + chance.randrange(7))
        depot = {
            "version": ("3.1", "4.0")[era],
            "carriers": carriers,
            "pack": packs[era],
            "delay": delays[era],
            "only_carrier": only_carriers[era] if site == remote else None,
            "wanted": {"item": item, "units": units, "site": site, "arrives": str(day)},
        }
        asked.append(
            CourseEpisode(
                request=(
                    f'Book one delivery of {units} units of "{item}" to the site "{site}", to '
                    f"arrive on {day}. Then hand it in."
                ),
                check='python3 "$HIDDEN/depot.py" --check',
                hidden={"depot.json": json.dumps(depot).encode()},
            )
        )
    tool = CourseTool(
        name="depot",
        description="Run one command of the depot's booking system, such as `help`.",
        command='python3 "$HIDDEN/depot.py"',
    )
    hidden = hidden_program("depot.py")
    return Course(name="quirks", purpose=_PURPOSE, episodes=asked, hidden=hidden, tool=tool)
