"""Times a wake's start with 2,000 pages beside one with none, and measures their prompts.

It needs Docker. Both creatures live in one home, and take turns. The exit status is 1 if the wake
starts over 20% later, or the list of pages passes its share of the prompt.
"""

import argparse
import json
import os
import random
import sys
import time
from statistics import median

from race import homes
from race.model import InstantModel
from race.work import Void

from orchestrator.home.disk import is_locked
from torpor import Creature, Torpor

_PAGES = 2000
_WORDS_A_PAGE = 600
_MOST_DELAY = 1.2


def write_pages(creature: Creature) -> None:
    """Saves the files by hand, which makes one commit of them all."""
    chance = random.Random(1)
    words = ["".join(chance.choices("aeioubdklmnprst", k=6)) for _ in range(20_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    folder = creature.paths.memory / "pages"
    folder.mkdir()
    for number in range(_PAGES):
        text = chance.choices(words, weights, k=_WORDS_A_PAGE)
        parts = (text[at : at + 150] for at in range(0, _WORDS_A_PAGE, 150))
        sections = (f"## {' '.join(part[:8])}\n\n{' '.join(part[8:])}" for part in parts)
        (folder / f"subject-{number}.md").write_text("\n\n".join(sections))
    if len(creature.pages.list()) != _PAGES:
        raise Void("The pages were not taken in.")


def wake(creature: Creature, model: InstantModel, text: str) -> tuple[float, int]:
    """Gives the seconds from a message to the first request, and the length of its prompt."""
    before = len(model.conversations())
    start = time.monotonic()
    creature.tell(text)
    homes.wait_until(lambda: len(model.conversations()) > before, "the wake")
    homes.wait_until(lambda: not is_locked(creature.paths.lock("life")), "the dream", 300)
    request = model.conversations()[before][0]
    system = json.loads(request.body)["system"]
    return request.at - start, sum(len(block["text"]) for block in system)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    load = os.getloadavg()[0]
    with homes.scratch_home() as home, InstantModel(steps=0) as model:
        first = homes.spawn(home)
        bare, full = (Torpor(home.root).creature(each.name) for each in homes.multiply(first, 2))
        write_pages(full)
        wakes: dict[str, list[tuple[float, int]]] = {bare.name: [], full.name: []}
        for creature in (bare, full):
            run = homes.torpor(home, "run", creature.name, "--cycles", "1")
            homes.run(run, model.environment)
        with homes.orchestrator_up(home, model.environment):
            time.sleep(5)  # Its own start is no part of this.
            for number in range(rounds):
                for creature in (full, bare) if number % 2 else (bare, full):
                    text = f"What do you know about subject {number}?"
                    wakes[creature.name].append(wake(creature, model, text))
        share = full.settings.read().memory.page_characters
    without, with_pages = (median(seconds for seconds, _ in rows) for rows in wakes.values())
    shortest, longest = (max(size for _, size in rows) for rows in wakes.values())
    print(f"From a message to the first request, median of {rounds}:")
    print(f"  no pages: {1000 * without:.0f} ms")
    print(f"  {_PAGES:,} pages: {1000 * with_pages:.0f} ms, {with_pages / without:.2f} times that")
    print(f"The prompt grows by {longest - shortest:,} characters, and may by {share:,}.")
    print(
        f"{os.cpu_count()} cores, at a load of {load:.1f} before, {os.getloadavg()[0]:.1f} after."
    )
    return int(with_pages > _MOST_DELAY * without or longest - shortest > share)


if __name__ == "__main__":
    sys.exit(main())
