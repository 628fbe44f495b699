"""Measures how long `torpor --help` takes, and `torpor ls` in a home of 1,000 creatures."""

import re
import sys
from pathlib import Path
from statistics import median

from race import homes
from race.result import Result
from race.work import Void

_ROUNDS = 9
_CREATURES = 1000
_TYPER = "import typer; a = typer.Typer(rich_markup_mode=None); a.command()(lambda: 0); a()"
_OPEN_EACH = """
import pathlib, sqlite3, sys
for path in pathlib.Path(sys.argv[1]).glob("*/journal.db"):
    db = sqlite3.connect(path)
    print(path.parent.name, db.execute("SELECT max(id) FROM events").fetchone())
    db.close()
"""


def cli() -> list[Result]:
    with homes.scratch_home() as home:
        names = {creature.name for creature in homes.multiply(homes.spawn(home), _CREATURES)}
        commands: list[tuple[list[str | Path], set[str]]] = [
            ([homes.TORPOR, "--help"], {"Usage", "spawn"}),
            ([sys.executable, "-c", _TYPER, "--help"], {"Usage"}),
            (homes.torpor(home, "ls"), names),
            ([sys.executable, "-c", _OPEN_EACH, home.root], names),
        ]
        rounds = [[_timed(*command) for command in commands] for _ in range(_ROUNDS)]
    usage, typer, ls, opening = (1000 * median(times) for times in zip(*rounds, strict=True))
    listing = f"torpor ls, {_CREATURES:,} creatures"
    each = f"opening each journal: {opening:.0f} ms"
    return [
        Result("torpor --help", "ms", usage, f"an empty Typer app: {typer:.0f} ms", "fixed", 300),
        Result(listing, "ms", ls, each, "fixed", 1000),
    ]


def _timed(command: list[str | Path], words: set[str]) -> float:
    seconds, output = homes.run(command)
    if missing := words - set(re.findall(r"\w+", output)):
        raise Void(f"The output of {command[-1]} lacks {min(missing)}.")
    return seconds
