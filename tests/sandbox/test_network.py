"""What a creature can reach, tried only against servers that these tests start."""

import io
import zipfile
from contextlib import closing

import pytest

from orchestrator.errors import TorporError
from orchestrator.journal.events import Phase
from orchestrator.life.run_lock import remove_orphans
from orchestrator.sandbox import squid
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.settings.files import validate
from tests.world import SLEEP, bash

CURL = "curl -sm 5 -o /dev/null -w '%{http_code}'"


def wheel():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("tide.py", "HIGH = 6 * 7")
        archive.writestr(
            "tide-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tide\nVersion: 1"
        )
        archive.writestr("tide-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr("tide-1.dist-info/RECORD", "")
    return data.getvalue()


def index(seen):
    return wheel() if seen.path.endswith(".whl") else '<a href="tide-1-py3-none-any.whl">tide</a>'


def volumes(world):
    import docker

    return (
        docker.from_env().api.volumes({"label": f"torpor.home={world.home.root}"})["Volumes"] or []
    )


@pytest.mark.slow
def test_an_allowlist_lets_through_what_it_names_and_nothing_else(world, docker, serve):
    allowed = serve(index, for_containers=True)
    other = serve(index, for_containers=True)
    world.cli("allow", "moth", f"{allowed.url}/")
    pip = f"pip install -qq -i {allowed.url} --trusted-host {allowed.address} tide"
    tries = {
        f"{CURL} {allowed.url}": "200",
        f"{CURL} --proxytunnel {allowed.url}": "200",
        f"{CURL} {other.url}": "403",
        f"curl -s {other.url} | grep -c 'not on your allowlist'": "1",
        f"{CURL} -H 'Host: {allowed.address}' {other.url}": "403",
        f"{CURL} http://{allowed.address}@{other.address}/": "403",
        f"{CURL} --proxytunnel {other.url}": "000",
        f"{CURL} --noproxy '*' {allowed.url}": "000",
        f"{CURL} https://unlisted.invalid": "000",
        "ls /sys/class/net | grep -c ^eth": "0",
        f"{pip} && python3 -m venv --without-pip --system-site-packages env && echo in": "in",
    }
    dream = [bash(f"{CURL} {allowed.url}; python3 -c 'import tide; print(tide.HIGH)'")]
    world.run(wake=[list(map(bash, tries))], dream=dream)
    assert [result.split()[0] for result in world.results()] == list(tries.values())
    assert world.results(Phase.DREAM)[0].endswith("00042")
    assert other.seen == []
    assert f"Network: only {allowed.address}" in world.requests()[0].system
    assert world.json("status", "moth")["refused_hosts"] == [other.address, "unlisted.invalid"]
    assert (world.containers(), volumes(world)) == ([], [])

    world.configure(network={"hosts": [other.address]})
    lasting = "env/bin/python -c 'import tide; print(tide.HIGH)'"
    world.run(wake=[[bash(f"{CURL} {other.url}; {lasting}")]])
    assert world.results()[-1] == "20042"
    assert world.json("status", "moth")["refused_hosts"] == ["unlisted.invalid"]


@pytest.mark.slow
def test_none_reaches_nothing_and_open_needs_no_proxy(world, docker, serve):
    server = serve(index, for_containers=True)
    for mode in ("none", "open"):
        world.configure(network={"mode": mode})
        world.run(wake=[bash(f"{CURL} {server.url}"), SLEEP])
    assert [result[:3] for result in world.results()] == ["000", "200"]


@pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
def test_bubblewrap_refuses_what_it_cannot_enforce(world, backend):
    assert "It has no network." in world.cli("spawn", "wren", "--purpose", "Sing").stdout
    for option in (["--network", "open"], ["--allow", "example.org"], ["--browser"]):
        assert (
            "bubblewrap"
            in world.cli("spawn", "lark", "--purpose", "Sing", *option, status=1).stderr
        )
    assert world.home.names() == ["moth", "wren"]
    world.configure(network={"mode": "allowlist"})
    with pytest.raises(TorporError, match="cannot enforce"):
        world.run()
    assert (world.model.requests, world.alerts()) == ([], ["parked"])


@pytest.mark.parametrize(
    "host", ["*", "a b", "a\nhttp_access allow all", "a.org/x", "a:0", "a:70000", '"/etc/x"']
)
def test_an_entry_that_is_no_host_never_reaches_the_proxy(host):
    with pytest.raises(TorporError, match="should be a host"):
        validate({"network": {"hosts": [host]}}, "Test")


def test_only_an_address_in_full_may_lead_inward():
    hosts = validate(
        {"network": {"hosts": [".A.org", "b.org", "10.0.0.1:81"]}}, "Test"
    ).network.hosts
    rules = [
        line.split()[4:] for line in squid.configuration(hosts).splitlines() if "allow" in line
    ]
    assert rules == [["!local", "!private"], ["!local"], []]


def test_a_volume_that_a_killed_host_left_goes_at_the_next_start(world, docker):
    with closing(open_sandbox("docker", world.home)) as sandbox:
        for name in ("moth", "moth.shell"):
            labels = {"torpor.home": str(world.home.root), "torpor.creature": name}
            sandbox.client.create_volume(labels=labels)
    remove_orphans(world.home)
    assert volumes(world) == []


def test_status_drops_a_refused_host_once_it_is_allowed(world):
    with world.records() as records:
        records.note_refused(["a.org", "x.a.org", "x.a.org:81", "b.org", "c.org:81"])
    world.configure(network={"mode": "allowlist", "hosts": ["*.a.org", "b.org:443", "c.org"]})
    assert world.json("status", "moth")["refused_hosts"] == ["c.org:81", "x.a.org:81"]
