"""Measures how often a query finds its shell output in the top five, among many others."""

import random
import sysconfig
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean

from orchestrator.journal import payloads
from orchestrator.journal.events import Phase
from orchestrator.journal.store import Journal
from orchestrator.memory.recall import Hit, caveat

FIRST = tomllib.loads(Path(__file__).with_name("recall_shell.toml").read_text())
LATER = tomllib.loads(Path(__file__).with_name("recall_shell_later.toml").read_text())
PARTS = {
    "tuning": {key: rows[0::2] for key, rows in FIRST.items()},
    "held_out": {key: rows[1::2] for key, rows in FIRST.items()},
    "held_out_later": LATER,
}
ACTIONS_IN_A_WAKE = 20


def other_outputs(number: int) -> Iterator[tuple[str, str]]:
    """Yields what `sed`, `grep` and `ls` would print about Python's standard library."""
    chance = random.Random(1)
    library = Path(sysconfig.get_path("stdlib"))
    files = sorted([*library.glob("*.py"), *library.glob("[a-r]*/*.py")])
    files = [file for file in files if file.stat().st_size > 2000]
    for _ in range(number):
        file = chance.choice(files)
        name = file.relative_to(library)
        lines = file.read_text(errors="replace").splitlines()
        start = chance.randrange(len(lines))
        end = start + chance.choice([3, 10, 30])
        word = chance.choice(["raise", "import", "def", "Error", "class", "return"])
        found = [f"{at}:{line}" for at, line in enumerate(lines, 1) if word in line]
        beside = sorted(other.name for other in file.parent.glob(f"{file.name[0]}*"))
        yield chance.choice(
            [
                (f"sed -n {start + 1},{end}p {name}", "\n".join(lines[start:end])),
                (f"grep -n -m8 {word} {name}", "\n".join(found[:8])),
                (f"ls {name.parent} | grep ^{file.name[0]}", "\n".join(beside)),
            ]
        )


def live(journal: Journal, others: int) -> dict[str, str]:
    """Shuffles the set's outputs among the others, and gives the event of each command."""
    actions = [(event["command"], event["output"]) for event in FIRST["events"] + LATER["events"]]
    actions += other_outputs(others)
    random.Random(2).shuffle(actions)
    labels = {}
    for number, (command, output) in enumerate(actions):
        if number % ACTIONS_IN_A_WAKE == 0:
            journal.append(
                Phase.WAKE,
                payloads.WakeStarted,
                commit="0" * 40,
                genome="",
                model="",
                messages_waiting=0,
            )
        labels[command] = journal.append(
            Phase.WAKE,
            payloads.ToolCalled,
            output,
            call=str(number),
            tool="bash",
            input={"command": command},
            error=False,
            ran=True,
        ).label
    return labels


def score(
    part: str, labels: dict[str, str], search: Callable[[str], list[Hit]]
) -> dict[str, float]:
    events = PARTS[part]["events"]

    def in_top_five(key: str) -> float:
        return mean(
            labels[event["command"]] in [hit.id for hit in search(event[key])[:5]]
            for event in events
        )

    def doubted(queries: list[str]) -> float:
        return mean(bool(caveat(search(query))) for query in queries)

    shares = {
        "paraphrase_in_top_five": in_top_five("paraphrase"),
        "words_in_top_five": in_top_five("words"),
        "says_no_good_match_when_absent": doubted(PARTS[part]["absent"]),
        "says_no_good_match_for_its_words": doubted([event["words"] for event in events]),
    }
    return {name: round(share, 3) for name, share in shares.items()}
