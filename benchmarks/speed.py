"""Measures Torpor beside its peers and floors, against an instant model on loopback.

It needs Docker. The exit status is 1 if a target is missed, and 2 if a benchmark could not run.
"""

import argparse
import compileall
import json
import os
import sys
from dataclasses import asdict

from docker.errors import DockerException
from race import commands, crowding, homes, rousing, steps
from race.result import Result
from race.work import Void
from rich.console import Console
from rich.table import Table

import orchestrator
from orchestrator.errors import TorporError

BENCHMARKS = {
    "step": steps.step,
    "tell": rousing.tell,
    "cost": steps.cost,
    "cli": commands.cli,
    "crowd": crowding.crowd,
}


def show(results: list[Result], load: float) -> None:
    table = Table("what", "Torpor", "peer or floor", "target", "holds", box=None, pad_edge=False)
    for row in results:
        figure = f"{row.figure:.4g} {row.unit}"
        limit = f"{row.limit:.4g} {row.unit}"
        target = limit if row.target == "fixed" else f"{limit} ({row.target})"
        table.add_row(row.what, figure, row.beside, target, "yes" if row.holds else "NO")
    console = Console(markup=False, highlight=False, width=None if sys.stdout.isatty() else 160)
    console.print(table, "", *(row.note for row in results if row.note), sep="\n")
    console.print(f"Times are medians. {os.cpu_count()} cores, at a load of {load:.1f} beforehand.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"Of {', '.join(BENCHMARKS)}. Default: all.")
    parser.add_argument("--json", action="store_true", help="One array, in place of the table.")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark named {min(unknown)}")
    # As pip does when it installs Torpor. PYTHONDONTWRITEBYTECODE may keep a checkout without.
    compileall.compile_dir(orchestrator.__path__[0], quiet=1)
    results: list[Result] = []
    load = os.getloadavg()[0]
    failed = False
    for name in options.names or BENCHMARKS:
        homes.progress(f"Measuring: {name}")
        try:
            results += BENCHMARKS[name]()
        except (Void, TorporError, DockerException) as error:
            homes.progress(f"No figure for {name}. {error}")
            failed = True
    if options.json:
        print(json.dumps([asdict(row) | {"holds": row.holds} for row in results]))
    else:
        show(results, load)
    if failed:
        return 2
    return 0 if all(row.holds for row in results) else 1


if __name__ == "__main__":
    sys.exit(main())
