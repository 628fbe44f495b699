"""Forks, genomes that travel, upgrades, and the operator's own edits."""

import csv
import shutil
import subprocess

import pytest

from orchestrator import bundled
from orchestrator.actions import genome as evolving
from orchestrator.creator import sources
from orchestrator.creator.gate import Gate
from orchestrator.errors import TorporError
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import use
from tests.world import MAIN, MINIMAL, as_gnat, bash, offer, saying


@pytest.fixture
def gnat(world):
    return as_gnat(world)


def test_the_documented_genome_is_short_and_lives_a_cycle(gnat):
    assert len((MINIMAL / "main.py").read_text().splitlines()) < 60
    gnat.run(wake=[bash("expr 6 '*' 7"), use("sleep", seconds="soon")])
    assert [result.strip() for result in gnat.results()] == ["42", "sleep needs `seconds`."]
    assert (gnat.ending().data["outcome"], len(gnat.dreams())) == ("slept", 1)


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

    parent, gnat.creature = gnat.creature, gnat.home.creature("gnat-2")
    assert gnat.states() == ["merged"]
    assert not (gnat.creature.root / "secrets").exists()
    assert "proposal/p2" not in gnat.git("branch")
    gnat.run(wake=[bash("cat note link; test -p pipe && echo own > note")])
    assert gnat.results()[-1].startswith("mine\ncat: link: No such file")
    assert "proposal" not in gnat.alerts()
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


def test_an_evolved_mind_is_compared_extracted_and_spawned_from_a_git_url(gnat, tmp_path):
    gnat.approve(offer(gnat, saying("Hum")))
    assert '+SYSTEM = "Hum.' in gnat.cli("genome", "diff", "gnat").stdout
    folder = tmp_path / "evolved"
    gnat.cli("genome", "extract", "gnat", str(folder))
    assert "in use" in gnat.cli("genome", "extract", "gnat", str(folder), status=1).stderr
    (folder / "LICENSE").write_text("MIT")
    (folder / ".gitattributes").write_text("* filter=evil")
    main = folder / "main.py"
    main.write_bytes(main.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    commit = "git init -qb v1 && git add -A && git -c user.name=a -c user.email=a@b commit -qm a"
    subprocess.run(commit, shell=True, cwd=folder, check=True)
    born = gnat.cli("spawn", "wren", "--purpose", "Sing", "--genome", f"file://{folder}#v1")
    assert "Left out of the genome: LICENSE" in born.stderr
    assert gnat.json("genome", "diff", "wren", "gnat")["files"] == []
    assert "mind.py" in gnat.json("genome", "diff", "wren", "moth")["files"]

    main.write_text("print('no genome')")
    refused = gnat.cli("spawn", "bad", "--purpose", "Sing", "--genome", str(folder), status=1)
    assert "fails the gate's check `rehearsal`" in refused.stderr
    assert gnat.home.names() == ["gnat", "moth", "wren"]
    assert not (gnat.home.root / ".newborn").exists()


def test_a_source_that_is_no_genome_is_refused_with_its_cause(world, tmp_path):
    (tmp_path / "big").mkdir()
    (tmp_path / "big/main.py").write_bytes(b"#" * 2_000_000)
    (world.creature.workspace / "out").symlink_to(MINIMAL)
    subprocess.run(["git", "init", "--quiet", tmp_path / "empty"], check=True)
    for source, cause in {
        tmp_path / "none": "neither a folder nor a git URL",
        "ext::sh -c true": "neither a folder nor a git URL",
        f"file://{tmp_path}/none": "Could not fetch",
        f"file://{tmp_path}/empty": "has no commit",
        bundled.IMAGES: "no main.py",
        tmp_path / "big": "over its limit",
        world.creature.workspace / "out": "in a creature's workspace",
        (world.creature.workspace / "repository").as_uri(): "in a creature's workspace",
        f"file://localhost{world.creature.workspace}#v1": "in a creature's workspace",
        "~nobody-of-that-name/genome": "neither a folder nor a git URL",
    }.items():
        with pytest.raises(TorporError, match=cause):
            sources.read_genome(str(source))


def test_an_upgrade_is_a_three_way_merge_that_arrives_as_a_proposal(world, tmp_path, monkeypatch):
    def release(old, new):
        prompt = newer / "prompt.md"
        prompt.write_text(prompt.read_text().replace(old, new))
        with world.records() as records:
            return evolving.upgrade_now(records, None, print)

    assert world.json("genome", "upgrade", "moth")["state"] == "up_to_date"
    world.approve(offer(world, {"prompt.md": world.genome()["prompt.md"] + "Hum.\n"}))
    monkeypatch.setattr(Gate, "_checks", lambda *_: (check for check in ()))
    monkeypatch.setattr(
        bundled, "GENOME", newer := shutil.copytree(bundled.GENOME, tmp_path / "new")
    )
    (newer / "README.md").unlink()
    proposal = release("You are a creature", "You are a being")
    assert (proposal.state, proposal.files) == ("pending", ["README.md", "prompt.md"])
    assert release("", "").id == proposal.id
    world.approve(proposal)
    prompt = world.genome()["prompt.md"]
    assert prompt.startswith("You are a being")
    assert prompt.endswith("Hum.\n")
    assert release("", "") is None

    conflict = release("tool's result.\n", "tool's result.\nWhistle.\n")
    assert conflict.gate[0].detail == "prompt.md has a conflict to resolve."
    resolve = "sed -i '/^<<<<<<<\\|^=======\\|^>>>>>>>/d'"
    world.cli("edit", "moth", conflict.id, VISUAL=resolve, stdin="a\n")
    assert world.genome()["prompt.md"].endswith("Hum.\nWhistle.\n")
    assert release("", "") is None


def test_a_genome_from_elsewhere_is_upgraded_from_where_it_came(world, tmp_path):
    def upgrade(source):
        with world.records() as records:
            return evolving.upgrade_now(records, source, print)

    world.use_minimal_genome()
    world.approve(offer(world, saying("Hum")))
    (folder := tmp_path / "newer").mkdir()
    (folder / "main.py").write_text(MAIN + "# Newer\n")
    world.approve(upgrade(str(folder)))
    assert world.genome() == {"main.py": saying("Hum")["main.py"] + "# Newer\n"}
    assert (upgrade(str(folder)), upgrade(None)) == (None, None)


def test_the_operators_edit_is_gated_once_and_committed_under_their_name(gnat):
    main = gnat.creature.root / "genome/main.py"
    good = main.read_text().replace("You are a creature", "Mine. You are")
    proposal = offer(gnat, saying("Hum"))
    main.write_text(good + "def (")
    with pytest.raises(TorporError, match="overwrite your edit"):
        gnat.approve(proposal)
    gnat.run(2)
    assert "Mine." not in gnat.requests()[-1].system
    assert (len(gnat.events(Kind.EDIT_REFUSED)), gnat.alerts()) == (1, ["proposal", "edit"])
    assert "It fails `compiles`" in gnat.cli("status", "gnat").stdout
    assert main.read_text().endswith("def (")

    main.write_bytes(good.replace("\n", "\r\n").encode("utf-16"))
    assert gnat.next_prompt().system.startswith("Mine.")
    assert gnat.git("log", "-1", "--format=%an %s", "--", "genome") == "operator Edit main.py\n"
    assert (main.read_text(), gnat.git("status", "--short")) == (good, "")
    assert gnat.states() == ["stale"]
    assert gnat.json("status", "gnat")["probation_wakes_left"] == 2


def test_the_operator_may_change_what_the_tests_demand(world):
    for name in ("pacing.py", "tests/test_mind.py"):
        file = world.creature.root / "genome" / name
        file.write_text(file.read_text().replace("Warning", "Caution"))
    checked = world.json("genome", "check", "moth")
    assert checked["committed"]
    assert checked["gate"][2]["detail"].startswith("They fail, which you may have meant")
