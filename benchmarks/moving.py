"""Measures the time and memory of importing a large OpenSeed log, and of moving the result.

Each step is the real command in a process of its own. Linux only. The last line is JSON.
"""

import argparse
import json
import os
import random
import string
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path

NEEDLE = "The lighthouse keeper's ferret is called Quillon"


def write_log(path: Path, megabytes: int) -> int:
    """Writes events in made-up words with Zipf's frequencies, and returns their number."""
    dice = random.Random(0)
    words = [
        "".join(dice.choices(string.ascii_lowercase, k=dice.randint(2, 10))) for _ in range(50_000)
    ]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(most: int) -> str:
        return " ".join(dice.choices(words, cum_weights=weights, k=dice.randint(3, most)))

    start = datetime(2026, 1, 1, tzinfo=UTC)
    number = 0
    with path.open("wb") as file:
        while file.tell() < megabytes * 10**6:
            number += 1
            event: dict[str, object] = {"t": (start + timedelta(seconds=10 * number)).isoformat()}
            if number % 3:
                event |= {"type": "creature.tool_call", "tool": "bash", "ok": True}
                event |= {"input": text(12), "output": text(400)}
            else:
                event |= {"type": "creature.thought", "text": text(80)}
            file.write(json.dumps(event).encode() + b"\n")
        file.write(json.dumps({"type": "creature.thought", "text": NEEDLE}).encode() + b"\n")
    return number + 1


def measure(home: Path, *arguments: str | Path) -> tuple[dict[str, float], str]:
    command = [sys.executable, "-m", "orchestrator", "--home", home, *arguments, "--json"]
    began = time.monotonic()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"torpor {arguments[0]} failed.")
    figures = {
        "seconds": round(time.monotonic() - began, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss * 1024 / 1e6),
    }
    print(arguments[0], figures, flush=True)
    return figures, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "tern")
        first = Path(folder, "first-home")
        second = Path(folder, "second-home")
        archive = Path(folder, "tern.torpor")
        (source / ".sys").mkdir(parents=True)
        (source / "BIRTH.json").write_text("{}")
        events = write_log(source / ".sys/events.jsonl", megabytes)
        results: dict[str, object] = {"log_mb": megabytes, "events": events}
        results["import"], report = measure(first, "import", source, "--name", "tern")
        results["journal_mb"] = round((first / "tern/journal.db").stat().st_size / 1e6)
        results["export"], _ = measure(first, "export", "tern", archive)
        results["archive_mb"] = round(archive.stat().st_size / 1e6)
        results["restore"], _ = measure(second, "import", archive)
        results["recall"], hits = measure(second, "recall", "tern", "lighthouse ferret")
        if json.loads(report)["taken"]["events"] != events or NEEDLE not in hits:
            sys.exit("Events were lost on the way.")
    print(json.dumps(results))


if __name__ == "__main__":
    main()
