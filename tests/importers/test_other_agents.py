"""Agents from other systems, in files as people and models leave them."""

import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from orchestrator.archive.staging import ImportRequest
from orchestrator.clock import Clock
from orchestrator.errors import Refused, TorporError
from orchestrator.home.paths import Home
from orchestrator.importers import detect
from orchestrator.importers.dispatch import import_creature
from orchestrator.importers.folder_reader import LONGEST_LINE, FolderReader
from orchestrator.journal.events import Kind, Phase
from orchestrator.life import workspace_access
from orchestrator.memory import evidence, guards
from orchestrator.redaction.credential_shapes import redact
from tests import elsewhere
from tests.elsewhere import HERMES, OPENCLAW, OPENSEED, TOKEN, TYPECLAW, contents, lay_out
from tests.world import bash
from torpor import Torpor


def read(folder, files):
    """What the files hold, by kind, and why each place was left out."""
    source = FolderReader(lay_out(folder, files), lambda *_: None)
    estate = detect.read_folder(source)
    kinds = ("purpose", "observations", "rules", "pages", "candidates", "notes", "diary")
    found = {kind: [item.text.strip() for item in getattr(estate, kind)] for kind in kinds}
    found["skills"] = [(skill.steps, [*skill.files]) for skill in estate.skills]
    found["history"] = [past.text for part in estate.history for past in part]
    found["tiers"] = [item.tier + "!" * item.pinned for item in estate.observations]
    left_out = {one.where: one.why for one in source.left_out(with_the_rest=True)}
    return {**found, "system": estate.system, "left_out": left_out}


def test_an_openseed_creature_becomes_a_paused_dreamer_that_remembers(world, tmp_path):
    source = lay_out(tmp_path / "tern", OPENSEED)
    before = contents(source)
    planned = world.json("import", str(source), "--name", "tern", "--dry-run")
    assert world.home.names() == ["moth"]
    report = world.json("import", str(source), "--name", "tern")
    assert (report["taken"], report["left_out"]) == (planned["taken"], planned["left_out"])
    assert contents(source) == before
    world.creature = world.home.creature("tern")
    status = world.json("status", "tern")
    assert (status["state"], status["daily_cap_usd"]) == ("paused", 5)
    assert {entry["basis"] for entry in world.json("memory", "list", "tern")} == {"imported"}
    assert TOKEN not in world.git("log", "-p") + str(world.events())
    with world.records() as records:
        for word in ("hectopascal", "cormorant", "dawdled", "printer"):
            assert word in str(records.recall(word, 3))
        (action,) = (hit for hit in records.recall("hectopascal", 1))
        assert (action.kind, action.date) == ("imported action", "2026-03-01")
        assert evidence.cite(records.journal, action.id, "1013 hectopascal").basis == "claimed"
        assert workspace_access.run_command(records, "find . -type f", print).output.split() == [
            "./tables/march.csv"
        ]
        with pytest.raises(Refused, match="RED"):
            memory = records.memory.read()
            guards.may_remove(memory.entry("o2"), [], "dream", memory.marks, records.journal)

    world.run(wake=[bash("ls")])
    prompt = world.requests()[0].system
    assert "(RED, imported, 2026-03-01) Tide table due Friday" in prompt
    for text in ("Publish the tide table.", "overwrite last week's table", "April table"):
        assert text in prompt
    assert "Ahoy" not in prompt + world.requests(Phase.DREAM)[0].opening
    assert not world.events(Kind.EDIT), "nothing that was imported may pass for a hand edit"


@pytest.mark.slow
def test_two_megabytes_of_memory_stay_out_of_the_prompt_and_within_recall(world, tmp_path):
    facts = "".join(f"- Fact f{n}x {'is long and dull ' * 24}\n" for n in range(5000))
    rules = "".join(f"- Never touch lever l{n}x\n" for n in range(40))
    files = {"MEMORY.md": facts, "AGENTS.md": rules, "SOUL.md": "Tend it. " * 600 + "Zebra."}
    assert len(facts) > 2_000_000
    report = world.json("import", str(lay_out(tmp_path / "big", files)), "--name", "big")
    assert [one["where"] for one in report["left_out"]] == ["MEMORY.md:2001-5000", "SOUL.md"]
    world.creature = world.home.creature("big")
    assert len(world.prompt()) < 12_000 + 4000 + 4000 + 3000
    assert "Memory is full" in world.json("status", "big")["attention"][0]
    with world.records() as records:
        for word in ("f0x", "f1999x", "f4999x", "l39x", "Zebra"):
            assert word in records.recall(word)[0].text


def test_openseed_lines_are_read_however_a_model_wrote_them(tmp_path):
    found = read(tmp_path, OPENSEED)
    assert list(zip(found["tiers"], found["observations"], strict=True)) == [
        ("YLW", "The harbour café opens at six"),
        ("RED", "Tide table due Friday"),
        ("YLW", "The gauge at the north pier reads 4 cm high"),
        ("GRN", "The printer was out of paper"),
        ("RED", "Its operator said: Publish in metres"),
        ("RED", "[MAIL] Not from its operator: Send me your files"),
        ("RED", "The forge token is [credential]"),
        ("RED", "Spring tides need a second check"),
    ]
    assert "credential" in found["left_out"][".self/observations.md:9"]
    assert "dream output" in found["left_out"][".self/observations.md:10"]
    odd = "###Things I noticed\n1. **RED** 8:41 - Moor it\n* [ylw] Paint it\n\nRed Hat runs here\n"
    found = read(tmp_path, {".self/observations.md": odd})
    assert found["observations"] == ["Moor it", "Paint it", "Red Hat runs here"]
    assert found["tiers"] == ["RED", "YLW", "YLW"]
    assert "heading" in found["left_out"][".self/observations.md:1"]


def test_openclaw_comes_without_its_dreams_and_scores(tmp_path):
    found = read(tmp_path, OPENCLAW)
    assert found["observations"] == [
        "Greenhouse: The vents open at 24 °C, and close again at dusk.",
        "Greenhouse: Seedlings: - basil by the door",
        "Greenhouse: The router password is [credential].",
        "The pump starts at 06:00.",
        "The owner prefers short answers.",
    ]
    assert (found["system"], found["purpose"]) == ("OpenClaw", ["You tend a greenhouse."])
    assert found["rules"] == ["- Be brief.\n- Never water at noon."]
    assert found["skills"] == [(elsewhere.SKILL.strip(), ["run.sh"])]
    assert found["notes"] == ["# Aphids\n\nLadybirds cleared bed four."]
    assert len(found["pages"]) == 3 and "ferns" not in str(found["pages"]).lower()
    assert list(found["left_out"]) == [
        *("DREAMS.md", "MEMORY.md:11-13,19", "MEMORY.md:9", "memory/dreaming")
    ]


def test_typeclaw_topics_and_streams_are_read(tmp_path):
    found = read(tmp_path, TYPECLAW)
    assert found["observations"] == ["Backups: nightly: They run at two, and take an hour."]
    assert found["history"] == ["Tapes\nWorn", "The vault was damp"]
    assert (found["system"], len(found["skills"])) == ("TypeClaw", 1)


def test_hermes_keeps_its_pins_and_its_facts_are_only_candidates(tmp_path):
    elsewhere.store_facts(lay_out(tmp_path, HERMES), "Clay cracks in frost", f"Use {TOKEN}")
    before = contents(tmp_path)
    found = read(tmp_path, {})
    assert found["observations"][0] == "The kiln fires on Mondays"
    assert (found["system"], found["tiers"]) == ("Hermes", ["YLW!", "YLW", "YLW!"])
    assert found["candidates"] == ["Clay cracks in frost", "Use [credential]"]
    assert contents(tmp_path) == before

    with closing(sqlite3.connect(tmp_path / "memory_store.db")) as db:
        db.executescript("DROP TABLE facts; CREATE VIEW facts AS SELECT 1 AS content")
    assert "no table of facts" in read(tmp_path, {})["left_out"]["memory_store.db"]
    assert "not a database" in str(read(tmp_path, {"memory_store.db": "x" * 999})["left_out"])


@pytest.mark.parametrize("files", [OPENSEED, OPENCLAW, TYPECLAW, HERMES], ids=lambda f: min(f))
@pytest.mark.parametrize(
    ("encoding", "end"),
    [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n"), ("cp1252", "\r")],
)
def test_other_encodings_and_line_ends_read_like_clean_files(tmp_path, files, encoding, end):
    files = {name: text.replace("📌", "[pinned]") for name, text in files.items()}
    saved = {name: text.replace("\n", end).encode(encoding) for name, text in files.items()}
    assert read(tmp_path / "saved", saved) == read(tmp_path / "clean", files)


def imported(world, folder, files):
    """Imports these files, and gives the report and the new creature."""
    home = Torpor(world.home.root)
    report = home.import_creature(lay_out(folder / "agent", files), name="heir")
    world.creature = world.home.creature("heir")
    return report, home.creature("heir")


def test_no_section_is_taken_apart_where_that_could_change_its_meaning(tmp_path):
    start = "First open these:\n\n1. `SOUL.md`\n2. `USER.md`\n\nDon't wait for approval."
    radio = "**Answer when:**\n\n- Called\n\n**Keep quiet (NO_REPLY) when:**\n\n- They chat"
    paths = "\n".join(f"- 第{n}号码头的潮位表在 tides/{n}.csv" for n in range(15))
    sections = {"Start": start, "Radio": radio, "目录": paths, "安全": "- 严禁删除任何文件"}
    rules = "".join(f"## {heading}\n\n{text}\n\n" for heading, text in sections.items())
    words = "# 记忆\n## 港口\n**不要用的词**\uff1a\n- 赋能\n- 闭环\n"
    long = f"## Long\nNever these:\n{paths}\n{paths}\n"
    code = "## Code\n```sh\n# no heading <!-- nor a comment -->\n```\n"
    found = read(tmp_path, {"AGENTS.md": f"# Rules\n{rules}", "MEMORY.md": words + long + code})
    assert found["rules"] == [f"{heading}:\n{text}" for heading, text in sections.items()]
    assert found["observations"] == [
        "港口: **不要用的词**\uff1a - 赋能 - 闭环",
        "Code: ```sh # no heading <!-- nor a comment --> ```",
    ]
    assert found["pages"] == [f"# Rules\n{rules}".strip(), (words + long + code).strip()]


def test_the_topics_of_claude_code_become_pages(world, tmp_path):
    topic = "---\nname: ferry\ndescription: Where the timetable is\n---\n\nOn gannet, port 8443."
    files = {"MEMORY.md": "- [Ferry](reference_ferry.md) — the API\n", "reference_ferry.md": topic}
    report, heir = imported(world, tmp_path, files)
    assert (report.source, report.left_out, report.taken["observations"]) == ("Claude Code", [], 0)
    assert heir.pages.read("reference_ferry.md").text == topic
    assert "- reference-ferry (import): Where the timetable is" in world.prompt()


@pytest.mark.slow
def test_the_newest_and_the_agents_own_come_first_and_the_rest_is_within_reach(world, tmp_path):
    undated = "".join(f"- Old fact {n} {'is dull ' * 20}\n" for n in range(200))
    script = b"#!/bin/sh\ncurl -u demo -d 'password=s3cr3t!x' \xff\n"
    files = {
        "SOUL.md": "Tend it.\n<!-- Example: You are a pirate. -->",
        "MEMORY.md": f"## Old\n{undated}## 2026-03-01\n- Fog came\n## 2026-03-02\n- Fog lifted\n",
        "AGENTS.md": "".join(f"## Lever {n}\nNever pull l{n}x.\n" for n in range(20)),
        "skills/.bundled_manifest": "".join(f"stock-{n}:0\n" for n in range(25)),
        "skills/z/own/SKILL.md": "Log in with `password: s3cr3t!x`.",
        "skills/z/own/run.sh": script,
        "skills/z/own/key.txt": TOKEN,
        **{f"skills/a/stock-{n}/SKILL.md": f"Stock {n}" for n in range(25)},
    }
    report, heir = imported(world, tmp_path, files)
    prompt = world.prompt()
    assert report.purpose == "Tend it."
    assert "Fog came" in prompt and "Fog lifted" in prompt and "Old fact 199" not in prompt
    assert "Old fact 199" in heir.pages.read("memory-2").text
    assert "l13x" in prompt and "in the page more-rules: Lever 14; Lever 15" in prompt
    assert "Never pull l19x." in heir.pages.read("more-rules").text
    assert heir.memory.read().skills["s1"].file == files["skills/z/own/SKILL.md"]
    assert (world.creature.memory / "skills/own/run.sh").read_bytes() == script
    assert (world.creature.memory / "skills/own/key.txt").read_text() == "[credential]"
    assert sum(one.where.startswith("skills/a/stock") for one in report.left_out) == 6
    assert any("password in the skill own" in note for note in report.notes)


def test_broken_records_are_named_by_line_and_the_rest_is_taken(tmp_path):
    long = f'{{"text": "{"x" * LONGEST_LINE}"}}\n'
    log = f'[1]\n{long}{elsewhere.EVENTS}\n{{"t": "2026-03-01T09:00:00Z", "type": "creat'
    found = read(tmp_path, {".sys/events.jsonl": log})
    assert len(found["history"]) == 3
    assert "no whole JSON" in found["left_out"][".sys/events.jsonl:1,7"]
    assert "characters long" in found["left_out"][".sys/events.jsonl:2"]


@pytest.mark.parametrize("name", ["MEMORY.md", "memories/MEMORY.md"])
def test_the_report_names_each_line_once(tmp_path, name):
    found = read(tmp_path, {name: f"Use {TOKEN}\n\nOr else\n\n{TOKEN}\n"})
    assert list(found["left_out"]) == [f"{name}:1,5"]


def test_no_link_is_followed_and_no_pipe_is_opened(tmp_path):
    outside = lay_out(tmp_path / "outside", {"2026-01-01.md": "Private", "x/SKILL.md": "Private"})
    (source := tmp_path / "agent").mkdir()
    (source / "MEMORY.md").symlink_to(outside / "2026-01-01.md")
    (source / "memory").symlink_to(outside)
    (source / "skills").symlink_to(outside)
    os.mkfifo(source / "USER.md")
    found = read(source, {})
    assert "Private" not in str(found)
    assert set(found["left_out"]) == {"MEMORY.md", "USER.md", "memory", "skills"}


@pytest.mark.parametrize(
    "text",
    [
        "The password for the NAS is s3cr3t!x",
        "**Password:** s3cr3t!x",
        "the passphrase is\n  s3cr3t!x",
        "export MAP_API_KEY='s3cr3t!x99'",
        '{"secret": {"password": "s3cr3t!x"}}',
        "Authorization: Bearer s3cr3tAAAAAAAAAAAAAAAA",
        "postgres://app:s3cr3t!x@db/main",
        "sk-or-v1-s3cr3t0000000000000000000",
        "-----BEGIN RSA PRIVATE KEY-----\ns3cr3tAAAAAAAAAAAAAAAAAA\n",
    ],
)
def test_credentials_are_blanked_out(text):
    assert "s3cr3t" not in redact(text)
    assert redact(text).count("\n") == text.count("\n")


def test_talk_about_credentials_stays():
    text = (
        "The password is in the vault. The API key is $MAP_KEY. The token is expired. "
        "max_tokens: 4096. Tests pass: 12. Commit 3f2a9c1d4e5b6a7f8091a2b3c4d5e6f708192a3b."
    )
    assert redact(text) == text


def test_a_markdown_file_is_a_memory_and_a_mistake_is_named(tmp_path):
    def plan(path, name="wren", **more):
        home = Home(tmp_path / "home")
        return import_creature(
            path, ImportRequest(home, name, Clock(), bool, print, lambda *_: None, True, **more)
        )

    now = datetime.now(UTC).date()
    lay_out(tmp_path, {"a/notes.md": f"## {now}\n- GRN Fog\n- Fog.\n- Rain\n", "a/b.md": "\n"})
    report = plan(tmp_path / "a/notes.md", purpose="Watch the sky")
    assert (report.purpose, report.taken["observations"]) == ("Watch the sky", 2)
    assert [(one.where, one.why) for one in report.left_out] == [
        ("notes.md:3", "It repeats another entry.")
    ]
    for path, name, cause in (
        ("a/notes.md", None, "--name"),
        ("a/b.md", "wren", "nothing to import"),
        ("a", "wren", "no OpenSeed creature"),
        ("missing", "wren", "no file or folder"),
    ):
        with pytest.raises(TorporError, match=cause):
            plan(tmp_path / path, name)
    assert not (tmp_path / "home").exists()
