"""Measures the orchestrator's resident memory over many wakes, while its dashboard is in use.

A real `torpor up` runs four creatures. Each wake runs a command, each dream stores a fact, and
every fifth dream brings the Creator. After each wake one page is fetched, and each creature's live
stream stays open. Linux only. The last line is JSON.
"""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from orchestrator.daemon import process as daemon
from orchestrator.home.paths import Home
from orchestrator.home.web_token import issue_token
from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import Answer, Request, turn, use
from orchestrator.model.fake.server import ScriptedModel

NAMES = ["ant", "bee", "gnat", "moth"]
HOME_PAGES = ["/", "/needs", "/digest", "/spending", "/api/creatures"]
CREATURE_PAGES = ["", "/timeline", "/dreams", "/memory", "/changes", "/charts", "/search?q=job"]
PAGES = HOME_PAGES + [f"/creatures/{name}{page}" for name in NAMES for page in CREATURE_PAGES]
SETTINGS = "[budget]\ndaily_usd = 1e6\nhome_daily_usd = 1e7\n"
WARM_UP = 200
WINDOW = 50
"""A figure is the median of the samples of this many wakes."""
TARGET = 1.1
browser = build_opener(ProxyHandler({}))


class Job:
    """The scripted model's part. `woken` is released once for each wake."""

    def __init__(self) -> None:
        self.woken = threading.Semaphore(0)

    def __call__(self, request: Request) -> Answer:
        if request.phase == Phase.DREAM:
            event, line = re.findall(r"(?m)^\[(e\d+)\] \$ .*\n +(.*)", request.opening)[-1]
            fact = use(
                "observe",
                text=f"The queue took job {line}.",
                tier="YLW",
                evidence=[{"event": event, "quote": line}],
            )
            return turn(fact, use("finish_dream", reflection="One more job.", briefing="Go on."))
        if request.phase == Phase.CREATOR:
            return turn(use("finish_evaluation", title="No change", diagnosis="All is well."))
        if request.phase == Phase.REFLECTION:
            return turn(use("finish_reflection", summary="Nothing stands out."))
        if request.is_first:
            return turn(use("bash", command="cat /proc/sys/kernel/random/uuid"))
        self.woken.release()
        return turn(use("sleep", seconds=1, summary=f"Took job {uuid.uuid4()}."))


@contextmanager
def orchestrator(checkout: Path, home: Home, model: ScriptedModel) -> Iterator[int]:
    """Spawns the creatures and runs `torpor up` with the code of a checkout. Gives its pid."""
    environment = os.environ | {
        "PYTHONPATH": str(checkout),
        "ANTHROPIC_API_KEY": model.key,
        "ANTHROPIC_BASE_URL": model.url,
        "NO_PROXY": "127.0.0.1",
    }
    *torpor, up = daemon.up_command(home)
    home.settings.write_text(SETTINGS)
    for name in NAMES:
        spawn = [*torpor, "spawn", name, "--purpose", "Take jobs from the queue."]
        subprocess.run(spawn, env=environment, check=True, stdout=subprocess.DEVNULL)
    process = subprocess.Popen(
        [*torpor, up, "--port=0"], env=environment, stdout=subprocess.DEVNULL
    )
    try:
        while not daemon.dashboard_port(home):
            if process.poll() is not None:
                sys.exit("The orchestrator did not start.")
            time.sleep(0.1)
        yield process.pid
    finally:
        daemon.stop(home, now=True)
        process.wait()


def fetch(home: Home, path: str) -> None:
    """Reads an answer to its end, which for a stream is when the orchestrator stops."""
    with browser.open(f"http://127.0.0.1:{daemon.dashboard_port(home)}{path}") as answer:
        while answer.read1():
            pass


def resident_mb(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def sample(checkout: Path, wakes: int) -> list[float]:
    """Gives the resident memory after each wake."""
    job = Job()
    samples: list[float] = []
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(job) as model:
        home = Home(Path(folder).resolve())
        with orchestrator(checkout, home, model) as pid:
            browser.addheaders = [("Authorization", f"Bearer {issue_token(home)}")]
            for name in NAMES:
                stream = f"/creatures/{name}/stream"
                threading.Thread(target=fetch, args=(home, stream), daemon=True).start()
            for page in itertools.islice(itertools.cycle(PAGES), wakes):
                if not job.woken.acquire(timeout=600):
                    sys.exit(f"The wakes stopped.\n{daemon.log_file(home).read_text()[-2000:]}")
                fetch(home, page)
                model.requests.clear()
                samples.append(resident_mb(pid))
                if len(samples) % WINDOW == 0:
                    print(f"{len(samples)} wakes: {level(samples, len(samples))} MB", flush=True)
    return samples


def level(samples: list[float], wake: int) -> float:
    return round(statistics.median(samples[wake - WINDOW : wake]), 1)


def figures(samples: list[float]) -> dict[str, float]:
    levels = [level(samples, wake) for wake in range(WARM_UP, len(samples) + 1, WINDOW)]
    return {
        "after_warm_up_mb": levels[0],
        "last_mb": levels[-1],
        "highest_mb": max(levels),
        "ratio": round(max(levels) / levels[0], 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wakes", type=int, default=2000)
    parser.add_argument("--baseline", type=Path, help="Another checkout, to measure the same way.")
    options = parser.parse_args()
    if options.wakes <= WARM_UP:
        parser.error(f"--wakes must be over the {WARM_UP} of the warm-up.")
    ours = figures(sample(Path(__file__).resolve().parent.parent, options.wakes))
    report = {"wakes": options.wakes, "this": ours}
    if options.baseline:
        report["baseline"] = figures(sample(options.baseline.resolve(), options.wakes))
    print(json.dumps(report))
    if ours["ratio"] > TARGET:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
