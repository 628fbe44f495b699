"""Genomes that are compared, extracted, spawned from and upgraded."""

import shutil
import subprocess

import pytest

from orchestrator import bundled
from orchestrator.creator import sources
from orchestrator.creator.gate import Gate
from orchestrator.errors import TorporError
from orchestrator.model.fake.script import use
from tests.world import MAIN, MINIMAL, bash, offer, saying


def test_the_documented_genome_is_short_and_lives_a_cycle(gnat):
    assert len((MINIMAL / "main.py").read_text().splitlines()) < 60
    gnat.run(wake=[bash("expr 6 '*' 7"), use("sleep", seconds="soon")])
    assert [result.strip() for result in gnat.results()] == ["42", "sleep needs `seconds`."]
    assert (gnat.ending().data["outcome"], len(gnat.dreams())) == ("slept", 1)


@pytest.mark.slow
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


@pytest.mark.slow
def test_an_upgrade_is_a_three_way_merge_that_arrives_as_a_proposal(world, tmp_path, monkeypatch):
    def release(old, new):
        prompt = newer / "prompt.md"
        prompt.write_text(prompt.read_text().replace(old, new))
        return world.handle.genome.upgrade()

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


@pytest.mark.slow
def test_a_genome_from_elsewhere_is_upgraded_from_where_it_came(world, tmp_path):
    def upgrade(source):
        return world.handle.genome.upgrade(source)

    world.use_minimal_genome()
    world.approve(offer(world, saying("Hum")))
    (folder := tmp_path / "newer").mkdir()
    (folder / "main.py").write_text(MAIN + "# Newer\n")
    world.approve(upgrade(str(folder)))
    assert world.genome() == {"main.py": saying("Hum")["main.py"] + "# Newer\n"}
    assert (upgrade(str(folder)), upgrade(None)) == (None, None)
