"""What the cluster does to a pod is never blamed on the genome, and loses nothing."""

import json
import threading
from contextlib import ExitStack

import pytest

from orchestrator.journal.events import Kind
from orchestrator.sandbox.protocol import SandboxUnavailable
from tests.kubernetes.cluster import on
from tests.world import as_gnat, bash, until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def outcomes(world):
    return [event.data["outcome"] for event in world.events(Kind.WAKE_ENDED)]


def the_pod(world):
    (pod,) = [pod for pod in world.containers() if pod["status"]["phase"] == "Running"]
    return pod


def must_wait(world, why, **lines):
    with pytest.raises(SandboxUnavailable, match=why):
        world.run(**lines)
    summary = world.summary()
    assert why in summary.held_why
    assert summary.held_until and not summary.parked


def test_an_eviction_a_quota_and_a_full_cluster_make_it_wait_and_say_why(world):
    def evict(_request):
        name = the_pod(world)["metadata"]["name"]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        path = f"/api/v1/namespaces/{world.cluster.namespace}/pods/{name}/eviction"
        world.cluster.kubectl("create", "--raw", path, "-f", "-", stdin=json.dumps(eviction))
        return bash("sleep 600")

    as_gnat(world)
    must_wait(world, "it was evicted", wake=[evict])

    world.configure(sandbox={"cpus": 5000.0}, kubernetes={"start_seconds": 3})
    world.configure(kubernetes={"allow_unenforced_network": True})
    must_wait(world, "Insufficient cpu")

    world.cluster.kubectl("create", "quota", "few", "--hard=requests.cpu=100")
    try:
        until(lambda: world.cluster.items("quota")[0]["status"])
        must_wait(world, "exceeded quota")
    finally:
        world.cluster.kubectl("delete", "quota", "few")
    assert outcomes(world) == ["sandbox"] * 3


def test_a_genome_that_kills_itself_is_still_to_blame(world):
    as_gnat(world)
    world.replace_genome("import os, sys\nsys.stdin.readline()\nos.kill(os.getpid(), 9)\n")
    world.run()
    assert outcomes(world) == ["crashed"]


def test_the_pod_ends_when_the_host_is_killed_and_the_next_wake_has_the_files(world):
    as_gnat(world)
    is_working = threading.Event()

    def work(_request):
        is_working.set()
        return bash("sleep 600")

    world.script(wake=[bash("echo kept > note"), work])
    host = world.start("run", "gnat")
    assert is_working.wait(300)
    name = the_pod(world)["metadata"]["name"]
    host.kill()
    until(lambda: all(pod["status"]["phase"] != "Running" for pod in world.containers()), 120)

    world.run(wake=[bash("cat note")])
    assert world.results()[-1] == "kept\n"
    assert name not in [pod["metadata"]["name"] for pod in world.containers()]
    assert outcomes(world) == ["interrupted", "slept"]


def test_on_a_node_that_is_cut_off_it_waits_until_its_old_pod_has_ended(world, monkeypatch):
    world.cluster.settle_in(world.home, node_selector=on("node2"))
    as_gnat(world)
    with ExitStack() as outage:

        def cut(_request):
            outage.enter_context(world.cluster.cut_off("node2"))
            return bash("sleep 600")

        must_wait(world, "its node stopped answering", wake=[bash("echo kept > note"), cut])
        world.tell("Are you there?")
        with monkeypatch.context() as impatient:
            impatient.setattr("orchestrator.sandbox.kubernetes.pods._ENDING_SECONDS", 2)
            with pytest.raises(SandboxUnavailable, match="node2 has not confirmed the end"):
                world.run()
        assert len(world.containers()) == 1

    until(lambda: not world.containers(), 300)
    world.run(wake=[bash("cat note")])
    assert world.results()[-1] == "kept\n"
    assert "Are you there?" in json.dumps(world.requests()[-1].body)
    assert outcomes(world) == ["sandbox", "slept"]
