"""A creature's whole life on a real cluster."""

import json
import shutil

import pytest

from orchestrator.creator.tasks import tasks
from orchestrator.creator.trial import TrialPlan, run_trial
from orchestrator.host import Host
from orchestrator.journal.events import Kind
from orchestrator.life.run_lock import creature_sandbox
from orchestrator.model.fake.script import use
from orchestrator.waking.triggers.standing import Triggers
from tests.servers import make_repository
from tests.world import as_gnat, bash, offer, one_line, saying, until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

SERVER = """
import json, pathlib, sys
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                   "serverInfo": {"name": "notes", "version": "1"}},
    "tools/list": {"tools": [{"name": "read", "description": "Reads the note.",
                              "inputSchema": {"type": "object"}}]},
}
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "tools/call":
        text = pathlib.Path("/creature/workspace/note").read_text()
        results["tools/call"] = {"content": [{"type": "text", "text": text}]}
    answer = {"error": {"code": -32601, "message": "Unknown."}}
    if request["method"] in results:
        answer = {"result": results[request["method"]]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


def test_it_wakes_dreams_and_has_a_patch_merged_and_then_leaves_nothing(world, tmp_path):
    make_repository(tmp_path / "project", {"README": "Read me.\n"})
    world.cli("spawn", "moth", "--purpose", "Work.", "--repo", str(tmp_path / "project"))
    world.creature = world.home.creature("moth")
    seen = []

    def look_at_the_node(_request):
        seen.extend(world.containers())
        logs = (world.cluster.folder / "state/node1/log").glob(
            f"pods/{world.cluster.namespace}_*/*/*"
        )
        seen.append("".join(log.read_text() for log in logs))
        return bash("ls /var/run/secrets; git log --oneline")

    world.run(
        wake=[bash("cat README; echo made-$((6 * 7)) | tee note"), look_at_the_node],
        dream=[bash("cat note && rm note && git status --short && echo clean")],
    )
    *_, pod, logs = seen
    assert "Read me.\nmade-42" in world.results()[0]
    assert "No such file" in world.results()[1] and "First" in world.results()[1]
    assert world.results("dream")[0].endswith("made-42\nclean")
    assert '"result"' in logs
    assert "made-" not in logs + json.dumps(pod)

    proposal = world.propose("sed -i '1i # Patched.' main.py")
    world.approve(proposal)
    world.run(wake=[bash("cat note; head -1 ../genome/main.py")])
    assert world.results()[-1].endswith("made-42\n# Patched.")
    assert [event.data["outcome"] for event in world.events(Kind.WAKE_ENDED)] == ["slept"] * 2

    until(lambda: not world.containers())
    assert len(world.claims()) == 1  # The gate's own is gone.
    world.cli("destroy", "moth", "--yes")
    assert world.claims() == []


def test_files_go_in_and_on_to_a_fork_to_another_back_end_and_back(world, docker, tmp_path):
    as_gnat(world)
    (tmp_path / "note").write_text("travelled")
    world.cli("cp", str(tmp_path / "note"), "gnat:note")
    there = str(tmp_path / "there.torpor")
    back = str(tmp_path / "back.torpor")
    world.cli("fork", "gnat", "child")
    world.cli("export", "child", there)
    world.cli("import", there, "--name", "local", "--yes", TORPOR_SANDBOX=docker)
    assert (world.home.creature("local").workspace / "note").read_text() == "travelled"
    assert "kubernetes" not in world.home.creature("local").settings.read_text()
    world.cli("export", "local", back)
    world.cli("import", back, "--name", "twin", "--yes")
    assert world.cli("shell", "twin", "--", "cat note").stdout == "travelled"
    assert len(world.claims()) == 3


def test_a_server_has_a_claim_of_its_own_beside_the_workspace(world):
    as_gnat(world)
    world.cli(
        "mcp", "add", "gnat", "notes", "--workspace", "read", "-y", "--", "python3", "-c", SERVER
    )
    world.run(wake=[bash("echo shared > note"), use("notes__read")])
    assert "shared" in world.results()[-1]
    shutil.copytree(world.creature.root, world.home.root / "copy")
    world.cli("destroy", "copy", "--yes")
    assert len(world.claims()) == 2
    world.cli("destroy", "gnat", "--yes")
    assert world.claims() == []


def test_a_watch_a_recheck_and_a_trial_each_see_the_files_that_they_should(world):
    as_gnat(world)
    world.cli("shell", "gnat", "--", "echo open > state")
    world.handle.triggers.add("Look.", command="cat state", every=3600)
    world.run(wake=[bash("cat state")])
    world.cli("memory", "add", "gnat", "It is open.", "--check", "grep open state")
    world.cli("shell", "gnat", "--", "echo closed > state")
    world.night()
    (recheck,) = world.events(Kind.RECHECK)
    assert recheck.data["passed"] is False

    world.clock.advance(hours=2)
    with world.records() as records, creature_sandbox(world.creature, print) as sandbox:
        host = Host(records, sandbox, world.model.endpoint)
        Triggers(records).look_at_due(host)
        (world.home.tasks / "run").mkdir(parents=True)
        (world.home.tasks / "run/given").touch()
        (world.home.tasks / "run.toml").write_text('purpose = "Wait"\ncheck = "test -e given"\n')
        plan = TrialPlan(tasks(world.home, None), runs=1, budget_usd=5)
        (result,) = run_trial(host, offer(world, saying("Hello")), plan, print).tasks
    assert "closed" in world.events(Kind.CHANGE)[-1].text
    assert (result.present.successes, result.patched.successes) == (1, 1)
    assert len(world.claims()) == 1


def test_an_app_runs_in_a_pod_beside_the_wake_and_serves_its_files(world):
    as_gnat(world)
    world.handle.app.grant()
    world.run(
        wake=[
            bash("echo served > page"),
            use("start_app", command="python3 -m http.server 8000"),
            use("call_app", path="/page"),
        ]
    )
    assert world.results()[-1].strip().endswith("served")
    until(lambda: not world.containers())


def test_a_workspace_is_never_replaced_or_removed_by_mistake(world):
    as_gnat(world)
    (claim,) = world.claims()

    shutil.copytree(world.creature.root, world.home.root / "copy")
    one_line(world.cli("shell", "copy", "--", "true", status=1), "is a copy of")
    world.cli("destroy", "copy", "--yes")
    assert world.claims() == [claim]

    # The workspace stays where it was made, whatever the home's settings come to say.
    world.configure(world.home.settings, kubernetes={"namespace": "elsewhere"})
    (found,) = world.cluster.items("pvc", f"--field-selector=metadata.name={claim}")
    volume = world.cluster.folder / "state/node1/lib/volumes" / found["spec"]["volumeName"]
    shutil.rmtree(volume / "own")
    one_line(world.cli("shell", "gnat", "--", "true", status=1), "no longer holds the workspace")

    world.cluster.kubectl("delete", "pvc", claim)
    assert f"{claim}, which is missing" in world.cli("run", "gnat", status=1).stderr
    assert world.events(Kind.WAKE_STARTED) == world.claims() == []
    world.cli("repair", "gnat", "--yes")
    assert len(world.claims()) == 1


def test_what_cannot_be_had_is_refused_by_name_at_spawn(world, tmp_path):
    def refusal(*options, **kubernetes):
        world.cluster.settle_in(world.home, **kubernetes)
        errors = world.cli("spawn", "moth", "--purpose", "Work.", *options, status=1).stderr
        assert world.home.names() == world.claims() == []
        return errors

    (tmp_path / "data").mkdir()
    assert "sandbox.mounts" in refusal("--mount", str(tmp_path / "data"))
    assert "sandbox.browser" in refusal("--browser")
    assert "cannot get the image localhost/none" in refusal(image="localhost/none")
    assert 'RuntimeClass "kata" not found' in refusal(runtime_class="kata")
    assert "torpor kubernetes manifest" in refusal(namespace="elsewhere")
    waived = {"allow_unenforced_network": True, "start_seconds": 5}
    assert "no node can take it" in refusal(storage_class="none", **waived)
