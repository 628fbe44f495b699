"""Forking a creature."""

import csv
from datetime import UTC, datetime

from orchestrator.home.torpor_db import TorporDb
from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import use
from tests.world import bash, offer, saying


def test_a_fork_has_memory_history_and_workspace_but_no_waiting_proposal(gnat, backend, tmp_path):
    canary = tmp_path / "canary"
    canary.write_text("of the host")
    files = f"echo mine > note; ln -s {canary} link; mkfifo pipe"
    gnat.run(wake=[use("set_rule", text="Be brief"), bash(files)])
    gnat.approve(offer(gnat, saying("Hum")))
    offer(gnat, {"waiting.md": "x"})
    (gnat.creature.root / "secrets").write_text("token")
    born = gnat.json("fork", "gnat", "--count", "2", "--budget", "1")
    assert [child["name"] for child in born] == ["gnat-1", "gnat-2"]
    assert "already" in gnat.cli("fork", "gnat", "gnat-1", status=1).stderr

    parent = gnat.creature
    gnat.creature = gnat.home.creature("gnat-2")
    assert gnat.states() == ["merged"]
    assert not (gnat.creature.root / "secrets").exists()
    assert "proposal/p2" not in gnat.git("branch")
    gnat.run(wake=[bash("cat note link; test -p pipe && echo own > note")])
    assert gnat.results()[-1].startswith("mine\ncat: link: No such file")
    with TorporDb(gnat.home) as index:
        alerts = index.outbox.since(datetime(2000, 1, 1, tzinfo=UTC))
    assert [alert.creature for alert in alerts if alert.kind == "proposal"] == ["gnat"]
    request = gnat.requests()[-1]
    assert request.system.startswith("Hum.")
    assert "Be brief" in request.system
    assert "You are a fork of gnat" in request.opening
    assert (parent.workspace / "note").read_text() == "mine\n"
    assert gnat.json("status", "gnat-2")["daily_cap_usd"] == 1
    assert gnat.json("status", "gnat")["proposals_waiting"] == 1

    rows = list(csv.DictReader(gnat.cli("metrics", "--csv").stdout.splitlines()))
    assert [(row["creature"], row["wake"], row["outcome"]) for row in rows] == [
        ("gnat", "1", "slept"),
        ("gnat-2", "2", "slept"),
    ]
    assert [row["genome_commit"] for row in rows] == [
        g["commit"] for g in gnat.json("genome", "log", "gnat")
    ]
    assert gnat.containers() == []


def test_a_fork_wakes_with_the_model_that_was_named_for_it(gnat):
    gnat.configure(model={"wake": "claude-sonnet-5-6"})
    gnat.cli("fork", "gnat", "wren", "--model", "claude-haiku-5-5")
    gnat.creature = gnat.home.creature("wren")
    with gnat.records() as records:
        assert records.settings.model.of(Phase.WAKE) == "claude-haiku-5-5"
