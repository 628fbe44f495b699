"""The 80-step wake, by Torpor, its peer and its floor: the time of a step, and the input cost."""

import sys
import venv
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median

from orchestrator.home.paths import Home
from orchestrator.sandbox.docker.images import image_tag
from race import caching, homes, work
from race.model import Arrival, InstantModel, gaps
from race.result import Result

MINI_VERSION = "2.4.6"
_PINNED = [f"mini-swe-agent=={MINI_VERSION}", "litellm==1.114.2"]
OPENSEED_MB = 5.41
"""What OpenSeed at 815f9fd sent in such a wake, none of it cached. It is not measured here."""
_ROUNDS = 3
_HERE = Path(__file__).parent
Contestant = Callable[[Home, InstantModel], None]


def _torpor(home: Home, model: InstantModel) -> None:
    work.lay_out(homes.spawn(home).workspace)
    homes.run(homes.torpor(home, "run", "c0", "--cycles", "1"), model.environment)


def _bare_loop(home: Home, model: InstantModel) -> None:
    command: list[str | Path] = [sys.executable, "-P", _HERE / "bare_loop.py", str(work.STEPS)]
    homes.run(command, model.environment, cwd=work.lay_out(home.root / "work"))


def _mini_swe_agent(home: Home, model: InstantModel) -> None:
    folder = work.lay_out(home.root / "work")
    command: list[str | Path] = [_mini_python(), "-P", _HERE / "mini_loop.py", image_tag(), folder]
    homes.run(command, model.environment, cwd=folder)


@cache
def _mini_python() -> Path:
    """Installs mini-swe-agent in an environment inside ours, so that both are deleted together."""
    folder = Path(sys.prefix, "peers", f"mini-swe-agent-{MINI_VERSION}")
    python = folder / "bin/python"
    done = folder / "installed"
    if not done.exists():
        homes.progress(f"Installing mini-swe-agent in {folder} (once, a minute or two)")
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        homes.run([python, "-m", "pip", "install", *_PINNED])
        done.touch()
    return python


def _wake(contestant: Contestant) -> list[Arrival]:
    name = contestant.__name__.strip("_")
    with homes.scratch_home() as home, InstantModel() as model:
        contestant(home, model)
        conversations = model.conversations()
    if [len(requests) for requests in conversations] != [work.STEPS + 1]:
        raise work.Void(f"{name} did not make its {work.STEPS} steps in one conversation.")
    work.verify(name, conversations[0][-1].body, work.STEPS)
    return conversations[0]


def step() -> list[Result]:
    times: dict[Contestant, list[float]] = {_torpor: [], _bare_loop: [], _mini_swe_agent: []}
    for _ in range(_ROUNDS):  # In turns, so that all meet the same load.
        for contestant, found in times.items():
            found += gaps(_wake(contestant))
    ours, bare, mini = (1000 * median(found) for found in times.values())
    peer = f"mini-swe-agent {MINI_VERSION}: {mini:.1f} ms"
    return [
        Result("A step", "ms", ours, peer, "1/5 of it", mini / 5),
        Result("A step", "ms", ours, f"bare SDK loop: {bare:.2f} ms", "1.5 times it", 1.5 * bare),
    ]


def cost() -> list[Result]:
    requests = [arrival.body for arrival in _wake(_torpor)]
    note = (
        f"Torpor sent {sum(map(len, requests)) / 1e6:.2f} MB. Its cost is in MB at the price of "
        "uncached input. OpenSeed was not run: its figure is a recorded one, from commit 815f9fd."
    )
    ours = caching.input_cost(requests) / 1e6
    peer = f"OpenSeed, recorded: {OPENSEED_MB} MB"
    return [Result("Input cost of the wake", "MB", ours, peer, "1/5 of it", OPENSEED_MB / 5, note)]
