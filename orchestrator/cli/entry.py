"""Where the torpor command starts. A plain `tell` goes out before Typer is loaded.

Loading Typer takes two thirds as long as starting a sandbox, and the creature would wait for both.
"""

import sys
from pathlib import Path

from orchestrator.cli.exits import orderly
from orchestrator.cli.terminal import say
from orchestrator.clock import Clock
from orchestrator.home.paths import Home


def main() -> None:
    with orderly():
        if not _told(sys.argv[1:]):
            from orchestrator.cli.main import run

            run()


def _told(arguments: list[str]) -> bool:
    """Only for `[--home DIR] tell NAME TEXT...`, to a creature that nothing holds back."""
    match arguments:
        case ["tell", name, *words]:
            given = None
        case ["--home", given, "tell", name, *words]:
            pass
        case _:
            return False
    if not words or any(word.startswith("-") for word in (name, *words)):
        return False
    from orchestrator.formats import require_known
    from orchestrator.schedule.quick_tell import receipt, tell_quickly

    require_known(home := Home.locate(Path(given) if given else None))
    message = name in home.names() and tell_quickly(home.creature(name), " ".join(words), Clock())
    if message:
        say(receipt(name, message))
    return bool(message)
