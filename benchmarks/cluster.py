"""Measures creatures on a real cluster of two nodes, one of which is cut off for a while.

Run it as: scripts/test-kubernetes FOLDER .venv/bin/python benchmarks/cluster.py
The model is scripted. The last line is JSON.
"""

import argparse
import json
import os
import re
import secrets
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import tomlkit
from sleepers import footprint

from orchestrator.clock import Clock
from orchestrator.daemon import process as daemon
from orchestrator.host import Host, Records
from orchestrator.journal.events import Event, Kind, Payload, Phase
from orchestrator.journal.payloads import DreamEnded, GenomeChanged, WakeEnded
from orchestrator.life.cycle import BY_HAND, cycle
from orchestrator.life.run_lock import run_lock
from orchestrator.model.fake.script import NO_OPINION, Answer, Request, turn, use
from orchestrator.model.fake.server import ScriptedModel
from orchestrator.sandbox.docker.images import image_tag
from orchestrator.sandbox.kubernetes import pod_spec, pods
from orchestrator.sandbox.kubernetes.api import CLAIMS, PODS, Api
from orchestrator.sandbox.kubernetes.backend import KubernetesSandbox
from torpor import Creature, Torpor

CLUSTER = Path(os.environ.get("TORPOR_TEST_CLUSTER", ""))
NODES = ("node1", "node2")
PODS_AT = "10.251.0.0/16"
NAMESPACE = f"benchmark-{secrets.token_hex(4)}"
# The lock is held for as long as the wake's sandbox lives, so a second one would find it taken.
WORK = "exec 9>.wake; flock -n 9 || echo SHARED; date >> work.log"
PATIENCE_SECONDS = 3600


class Mind:
    """Each wake runs a command, waits while the benchmark holds it, and sleeps."""

    def __init__(self) -> None:
        self.may_sleep = threading.Event()
        self.may_sleep.set()
        self.first_asked = 0.0
        self.held = 0
        self.shared = 0
        self.heard: set[str] = set()
        self._counting = threading.Lock()

    def __call__(self, request: Request) -> Answer:
        if request.phase == Phase.WAKE:
            return self._wake(request)
        if request.phase != Phase.DREAM:
            return NO_OPINION
        if request.is_first:
            return turn(use("bash", command="tail -1 work.log"))
        return turn(use("finish_dream", reflection="Nothing."))

    def _wake(self, request: Request) -> Answer:
        if request.is_first:
            self.first_asked = time.time()
            return turn(use("bash", command=WORK))
        is_second = "finished" not in "".join(request.results)
        if is_second:
            with self._counting:
                self.shared += "SHARED" in "".join(request.results)
                self.held += 1
            self.may_sleep.wait()
            return turn(use("bash", command="echo finished"))
        self.heard.update(re.findall(r"message-\d+-\w+", json.dumps(request.body)))
        return turn(use("sleep", seconds=86_400))


def on(host: str, *command: str, given: str = "") -> None:
    script = Path(__file__).parent.parent / "scripts/cluster"
    subprocess.run([script, "on", CLUSTER, host, *command], input=given, text=True, check=True)


def kubectl(*arguments: str, given: str = "") -> str:
    command = [f"{CLUSTER}/tools/bin/kubectl", f"--cache-dir={CLUSTER}/state/kubectl-cache"]
    return subprocess.check_output([*command, *arguments], input=given, text=True)


@contextmanager
def namespace(home: Torpor) -> Iterator[None]:
    """A rule on each node stands in for a network plugin: no pod reaches another."""
    chain = f"type filter hook forward priority 0; ip saddr {PODS_AT} ip daddr {PODS_AT} drop;"
    rule = f"table ip benchmark {{ chain closed {{ {chain} }}; }}"
    kubectl("apply", "--validate=false", "-f", "-", given=home.kubernetes_manifest())
    for node in NODES:
        on(node, "nft", rule)
    try:
        yield
    finally:
        kubectl("delete", "namespace", NAMESPACE, "--wait=false")
        for node in NODES:
            on(node, "nft", "delete table ip benchmark")


def wait_for(what: str, condition: Callable[[], object]) -> None:
    print(f"Waiting until {what}.", file=sys.stderr, flush=True)
    end = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > end:
            sys.exit(f"Gave up waiting until {what}.")
        time.sleep(2)


def bare_start(home: Torpor, api: Api) -> float:
    """Times a pod with one container and no volume, from its creation until it is seen to run."""
    pod = pod_spec.canary_pod(home.settings.read().kubernetes)
    pod["spec"]["containers"][0]["command"] = ["sleep", "600"]
    name = pod["metadata"]["name"]
    began = time.monotonic()
    api.create(PODS, pod, "start a pod")
    pods.wait_until_running(api, name, 300)
    seconds = time.monotonic() - began
    api.delete(PODS, name)
    pods.wait_until_ended(api, name)
    return seconds


def wake_start(creature: Creature, mind: Mind, model: ScriptedModel) -> tuple[float, float]:
    """Times a wake until its first request to the model, and the probe apart from that."""
    probes = []
    with run_lock(creature.paths, print) as sandbox, Records(creature.paths, Clock()) as records:
        assert isinstance(sandbox, KubernetesSandbox)
        cluster = sandbox

        def note(event: Event) -> None:
            if event.kind == Kind.WAKE_ENDED:  # Before the dream has a probe of its own.
                probes.append(cluster.probe_seconds)

        records.journal.listener = note
        began = time.time()
        cycle(Host(records, sandbox, model.endpoint), BY_HAND)
    return mind.first_asked - began - probes[0], probes[0]


def starts(home: Torpor, api: Api, mind: Mind, model: ScriptedModel, runs: int) -> dict[str, Any]:
    creature = home.creature("c0")
    creature.run(cycles=1)  # It imports the model's library.
    rows = [(bare_start(home, api), *wake_start(creature, mind, model)) for _ in range(runs)]
    bare, wake, probe = (round(statistics.median(column), 2) for column in zip(*rows, strict=True))
    return {
        "runs": runs,
        "bare_pod_s": bare,
        "wake_s": wake,
        "probe_s": probe,
        "ratio": round(wake / bare, 2),
        "load": round(os.getloadavg()[0], 1),
    }


def nodes_of_claims(api: Api) -> dict[str, str]:
    notes = [claim["metadata"]["annotations"] for claim in api.find(CLAIMS)]
    return {
        Path(note["torpor.folder"]).name: note["volume.kubernetes.io/selected-node"]
        for note in notes
    }


def events(creature: Creature, kind: type[Payload]) -> list[Event[Payload]]:
    with Records(creature.paths, Clock()) as records:
        return list(records.journal.since(0, kind))


def doubled_dreams(creature: Creature) -> int:
    """Counts the dreams that were completed with no wake since the one before."""
    dreams = [e.id for e in events(creature, DreamEnded) if e.data["outcome"] != "failed"]
    wakes = [event.id for event in events(creature, WakeEnded)]
    return sum(not any(a < wake < b for wake in wakes) for a, b in pairwise(dreams))


def put_on_probation(creature: Creature) -> int:
    """Changes its genome, so that a wake which counted as a crash would roll that back."""
    with (creature.paths.root / "genome/main.py").open("a") as file:
        file.write("# Edited.\n")
    creature.run(cycles=1)
    return creature.status().probation_wakes_left


def outage(home: Torpor, api: Api, mind: Mind, seconds: float) -> dict[str, Any]:
    everyone = [home.creature(name) for name in home.paths.names()]
    nodes = nodes_of_claims(api)
    changed = next(creature for creature in everyone if nodes[creature.name] == "node2")
    probation = put_on_probation(changed)
    told: set[str] = set()

    def tell_everyone(number: int) -> None:
        for creature in everyone:
            told.add(f"message-{number}-{creature.name}")
            creature.tell(f"This is message-{number}-{creature.name}.")

    def all_is_done() -> bool:
        if not told <= mind.heard or api.find(PODS):
            return False
        return all(creature.status().state == "asleep" for creature in everyone)

    pid = daemon.detach(home.paths)
    try:
        tell_everyone(1)
        wait_for("everyone has had a cycle, and there is no pod", all_is_done)
        asleep = footprint(pid, 15)
        mind.may_sleep.clear()
        mind.held = 0
        tell_everyone(2)
        wait_for("everyone is awake", lambda: mind.held >= len(everyone))
        awake = footprint(pid, 15)
        on("hub", "ip", "link", "set", "node2", "nomaster")
        try:
            mind.may_sleep.set()
            time.sleep(seconds / 2)
            tell_everyone(3)
            time.sleep(seconds / 2)
            reason = changed.status().reason
        finally:
            on("hub", "ip", "link", "set", "node2", "master", "lan")
        returned = time.monotonic()
        wait_for("every message has been heard, and there is no pod", all_is_done)
        recovery = time.monotonic() - returned
        left = len(api.find(PODS))
    finally:
        mind.may_sleep.set()
        daemon.stop(home.paths, now=True)
    endings = [event for creature in everyone for event in events(creature, WakeEnded)]
    changes = [event for creature in everyone for event in events(creature, GenomeChanged)]
    return {
        "creatures_on": Counter(nodes.values()),
        "cut_off_s": seconds,
        "reason_shown": reason,
        "all_done_after_return_s": round(recovery),
        "wakes": Counter(event.data["outcome"] for event in endings),
        "messages": len(told),
        "messages_lost": len(told - mind.heard),
        "dreams": sum(len(events(creature, DreamEnded)) for creature in everyone),
        "dreams_doubled": sum(map(doubled_dreams, everyone)),
        "probation_wakes_left_before": probation,
        "rollbacks": sum(bool(event.data["returns_to"]) for event in changes),
        "shared_workspaces": mind.shared,
        "pods_of_sleepers": left,
        "orchestrator_asleep": asleep,
        "orchestrator_all_awake": awake,
        "for_each_awake": {k: round((awake[k] - asleep[k]) / len(everyone), 3) for k in awake},
        "load": round(os.getloadavg()[0], 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--creatures", type=int, default=20)
    parser.add_argument("--starts", type=int, default=7, help="Wakes and bare pods to time.")
    parser.add_argument("--outage", type=float, default=90, help="Seconds, or 0 to leave it out.")
    options = parser.parse_args()
    if not CLUSTER.name:
        parser.error("There is no cluster. Run this through scripts/test-kubernetes.")
    mind = Mind()
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(mind) as model:
        os.environ.update(
            KUBECONFIG=str(CLUSTER / "state/kubeconfig"),
            ANTHROPIC_API_KEY=model.key,
            ANTHROPIC_BASE_URL=model.url,
            NO_PROXY="127.0.0.1",
        )
        settings = {
            "sandbox": {"backend": "kubernetes", "cpus": 1.0},
            "kubernetes": {"namespace": NAMESPACE, "image": image_tag()},
            "orchestrator": {"max_awake": options.creatures},
            "creator": {"every": 1000, "probation_wakes": 10},
            "budget": {"home_daily_usd": 1000.0},
        }
        Path(folder, "torpor.toml").write_text(tomlkit.dumps(settings))
        home = Torpor(folder)
        with namespace(home), closing(Api(home.settings.read().kubernetes)) as api:
            home.spawn("c0", purpose="Work.")
            result = {"start": starts(home, api, mind, model, options.starts)}
            print(json.dumps(result), file=sys.stderr, flush=True)
            if options.outage:
                for number in range(1, options.creatures):
                    home.spawn(f"c{number}", purpose="Work.")
                result["outage"] = outage(home, api, mind, options.outage)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
