"""Measures what an orchestrator costs while creatures sleep, and how soon a message wakes one.

Linux only. The last line is JSON.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from race.homes import multiply

from orchestrator.clock import Clock
from orchestrator.daemon import process as daemon
from orchestrator.home.paths import Home
from orchestrator.host import Records
from orchestrator.journal.events import Kind
from orchestrator.life import birth, cycle
from orchestrator.model.fake.script import Answer, Request, turn, use
from orchestrator.model.fake.server import ScriptedModel
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.tools import pending
from orchestrator.tools.outward import Pin
from torpor import Creature, Torpor

WAITING_CALLS = 10
asked = threading.Event()


def sleepy(request: Request) -> Answer:
    if "finish_dream" in request.tools:
        return turn(use("finish_dream", reflection="Nothing."))
    asked.set()
    return turn(use("sleep", seconds=7 * 86_400))


def populate(home: Home, number: int, model: ScriptedModel, timed_triggers: int) -> None:
    """One creature really wakes and asks for a week. The others are copies of its folder.

    Its triggers are cron lines and reminders in turn, none of which is due for months.
    """
    first = birth.spawn(home, "c0", "Sleep.", {}, Clock(), print).creature
    cycle.run(first, 1, model.endpoint, Clock(), print)
    triggers = Torpor(home.root).creature(first.name).triggers
    far_off = Clock().now() + timedelta(days=180)
    for place in range(timed_triggers):
        if place % 2:
            triggers.add(f"Follow up on item {place}.", at=far_off)
        else:
            triggers.add(f"Report on item {place}.", cron=f"0 8 1 {far_off.month} *")
    for creature in multiply(first, number)[1 : 1 + WAITING_CALLS]:
        with Records(creature, Clock()) as records:
            pending.ask(records, "http", {"url": "https://example.org"}, "http:example:GET", Pin())


def command_seconds(home: Home, command: str) -> float:
    """Returns the median time of a command that lists something of the whole home."""
    times = []
    for _ in range(5):
        start = time.monotonic()
        subprocess.run([*daemon.up_command(home)[:-1], command], capture_output=True, check=True)
        times.append(time.monotonic() - start)
    return round(statistics.median(times), 2)


def footprint(pid: int, seconds: float) -> dict[str, float]:
    def cpu() -> float:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    before = cpu()
    time.sleep(seconds)
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    return {
        "rss_mb": round(int(status["VmRSS"].split()[0]) / 1024, 1),
        "cpu_percent": round(100 * (cpu() - before) / seconds, 2),
        "threads": int(status["Threads"]),
        "open_files": len(list(Path(f"/proc/{pid}/fd").iterdir())),
    }


def _wait_until_started(pid: int) -> None:
    """Waits out the imports, which take far longer on a busy machine."""
    for _ in range(30):
        if footprint(pid, 3)["cpu_percent"] < 5:
            return


def rouse(creature: Creature) -> tuple[float, float]:
    """Returns the seconds from a message until the wake begins, and until the model is asked."""
    with Records(creature.paths, Clock()) as records:
        asked.clear()
        sent = creature.tell("Hello.").at
        asked.wait(60)
        to_request = (Clock().now() - sent).total_seconds()
        started = records.journal.last(Kind.WAKE_STARTED)
        assert started
        while records.index.summary("c0").state != "asleep":
            time.sleep(0.1)
    time.sleep(1)
    return (started.at - sent).total_seconds(), to_request


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--creatures", type=int, default=1000)
    parser.add_argument("--triggers", type=int, default=3, help="Quiet timed ones, for each.")
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(sleepy) as model:
        home = Home(Path(folder).resolve())
        populate(home, options.creatures, model, options.triggers)
        os.environ.update(
            ANTHROPIC_API_KEY=model.key, ANTHROPIC_BASE_URL=model.url, NO_PROXY="127.0.0.1"
        )
        with Records(home.creature("c0"), Clock()) as records:
            backend = records.settings.sandbox.backend or ""
        first = Torpor(home.root).creature("c0")
        last_triggers = Torpor(home.root).creature(f"c{options.creatures - 1}").triggers.all()
        waiting = Torpor(home.root).decisions()
        pid = daemon.detach(home)
        try:
            _wait_until_started(pid)
            fresh = footprint(pid, options.seconds)
            begins, requests = zip(*(rouse(first) for _ in range(11)), strict=True)
            used = footprint(pid, options.seconds)
            listing = command_seconds(home, "ls")
            deciding = command_seconds(home, "decisions")
            with closing(open_sandbox(backend, home)) as sandbox:
                containers = len(sandbox.labelled({layout.HOME_LABEL: str(home.root)}))
        finally:
            daemon.stop(home, now=True)
    result = {
        "creatures": options.creatures,
        "triggers_each": len(last_triggers),
        "sandbox": backend,
        "containers": containers,
        "before_any_wake": fresh,
        "after_wakes": used,
        "tell_to_wake_s": {"median": statistics.median(begins), "max": max(begins)},
        "tell_to_request_s": {"median": statistics.median(requests), "first": requests[0]},
        "ls_s": listing,
        "decisions_s": deciding,
        "decisions_listed": len(waiting),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
