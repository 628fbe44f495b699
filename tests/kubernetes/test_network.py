"""The network is as promised, or nothing runs."""

import json
import subprocess

import pytest

from orchestrator.journal.events import Kind
from tests.kubernetes.cluster import HUB, Cluster
from tests.world import as_gnat, bash, until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

SERVE = f"""
import http.server, sys, threading
server = http.server.ThreadingHTTPServer(("{HUB}", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def outside(cluster, tmp_path):
    """Gives the address of a web server that is in the cluster's network, and in no pod."""
    (tmp_path / "page").write_text("reached")
    script = f"import os; os.chdir({str(tmp_path)!r})\n{SERVE}"
    command = cluster.host_command("hub", "python3", "-c", script)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        yield f"{HUB}:{int(server.stdout.readline())}"


def findings(world):
    output = world.start("doctor", "--json").communicate()[0]
    return {finding["check"]: finding for finding in json.loads(output)}


def test_each_mode_reaches_what_it_should_and_no_more(world, outside):
    def shell(command):
        return world.cli("shell", "gnat", "--", f"{command}; true").stdout

    fetch = f"curl -s --connect-timeout 3 http://{outside}/page"
    as_gnat(world)
    world.configure(network={"mode": "open"})
    world.run(wake=[bash(fetch)], dream=[bash(f"{fetch}; echo status $?")])
    assert world.results()[-1].endswith("reached")
    assert world.results("dream")[-1].endswith("status 28")

    world.configure(network={"mode": "allowlist", "hosts": [outside]})
    output = shell(f"{fetch}; echo; {fetch} --noproxy '*'; echo $?; curl -s http://{HUB}:9/")
    assert output.splitlines()[:2] == ["reached", "28"]
    assert "not on your allowlist" in output
    assert world.json("status", "gnat")["refused_hosts"] == [f"{HUB}:9"]
    until(lambda: not world.containers())


def test_the_doctor_passes_a_sound_cluster_and_names_a_claim_that_is_left_over(world):
    as_gnat(world)
    (claim,) = world.claims()
    (world.creature.root / ".workspace-id").unlink()
    found = findings(world)
    assert [found[check]["grade"] for check in ("rights", "image", "network", "storage")] == [
        "ok"
    ] * 4
    assert f"{claim} (made for gnat)" in found["claims"]["text"]
    assert world.claims() == [claim]


def test_nothing_runs_where_policies_are_ignored_unless_the_operator_says_so(
    world, tmp_path, monkeypatch
):
    with Cluster(tmp_path, enforced=False) as careless:
        monkeypatch.setenv("KUBECONFIG", str(careless.kubeconfig))
        world.cluster = careless
        careless.settle_in(world.home)
        refused = world.cli("spawn", "moth", "--purpose", "Work.", status=1)
        assert "does not enforce network policies" in refused.stderr
        assert world.home.names() == world.claims() == []

        world.cli("config", "set", "kubernetes.allow_unenforced_network", "true")
        as_gnat(world)
        assert "kubernetes.allow_unenforced_network" in world.cli("status", "gnat").stdout

        world.cli("config", "set", "kubernetes.allow_unenforced_network", "false")
        world.cli("run", "gnat", status=1)
        assert world.requests() == []
        assert "does not enforce" in world.summary().parked
        assert [event.data["outcome"] for event in world.events(Kind.WAKE_ENDED)] == ["sandbox"]
