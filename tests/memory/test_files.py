"""The files of .self/, as Torpor writes them and as people save them."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from orchestrator.home.history import Author
from orchestrator.journal.events import Kind
from orchestrator.memory import files, logs, observations_file, provenance
from orchestrator.memory.entries import Citation, Memory, Observation, Purpose, Rule, Tier
from orchestrator.memory.render import fit, observation_line, render
from orchestrator.model.fake.script import use
from orchestrator.settings.schema import MemorySettings
from orchestrator.text import decode, fold, storable
from tests.world import bash, observe, shown

NOW = datetime(2030, 1, 1, tzinfo=UTC)
CLEAN = (
    "RED 2029-05-01 [o1] Never deploy from the café\nYLW 2029-05-02 [o2] The build is green today\n"
)
FACTS = [("RED", "Never deploy from the café"), ("YLW", "The build is green today")]
text = (
    (st.text(min_size=1) | st.text("a #>\n\r\x1a\x1f\xa0\x85\ufeff\u2028"))
    .map(storable)
    .map(files.tidy)
    .filter(fold)
)


def blank(purpose="Be useful"):
    return Memory(
        purpose=Purpose(text=purpose, at=NOW, author=Author.OPERATOR, operator_text=purpose)
    )


def observation(number, text, tier=Tier.YLW, **more):
    at = NOW + timedelta(minutes=number)
    return Observation(
        id=f"o{number}", text=text, tier=tier, at=at, confirmed=at, author=Author.DREAM, **more
    )


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        ("# My notes\n\n" + CLEAN.replace("\n", "  \n\n")).encode(),
        "- red: Never deploy from the café\n* **Yellow** The build is green today".encode(),
        "1. [RED] Never deploy\n   from the café\n2. ylw - The build is\ngreen today".encode(),
        "## Red\n- Never deploy from the café\n\n**YLW:**\n* The build is\ngreen today".encode(),
        "- [x] RED:Never deploy from the café\n> 2029-05-02 YLW The build is green today".encode(),
        "| Tier | Fact |\n|--|:-|\n| RED | Never deploy from the café |\n"
        "| YLW | 2029-05-02 | The build is green today |".encode(),
        "- [o1] (RED, operator, 2029-05-01) Never deploy from the café\n"
        "[o2] YLW The build is green today".encode(),
        ("My notes\n========\n" + CLEAN).encode(),
        CLEAN.replace("RED", "\x1b[31mRED\x1b[0m").encode(),
    ],
    ids=range(15),
)
def test_a_file_as_people_save_it_gives_the_same_entries(saved):
    lines, unread = observations_file.read(files.tidy(decode(saved)))
    assert [(line.tier, line.text) for line in lines] == FACTS
    assert unread == []


@given(
    st.lists(st.tuples(text, st.sampled_from(Tier), st.booleans()), max_size=5), text, text, text
)
def test_writing_then_reading_changes_nothing(entries, purpose, rule, note):
    memory = blank(purpose)
    for number, (fact, tier, pinned) in enumerate(entries, 1):
        memory.observations[f"o{number}"] = observation(number, fold(fact), tier, pinned=pinned)
    memory.rules["r1"] = Rule(id="r1", text=rule, at=NOW, author=Author.CREATURE)
    memory.briefing.note = memory.briefing.corrections = note
    written = files.to_files(memory, {})
    assert all(files.tidy(text) == text for text in (purpose, rule, note))
    for name in ("PURPOSE.md", "observations.md", "briefing.md"):
        written[name] += b"\n"  # Saved again by an editor, so that it is really read.
    again = provenance.read(provenance.write(memory, {}))
    files.take_edits(again, written, NOW, pytest.fail)
    assert again == memory


def test_past_the_budget_green_leaves_first_and_then_the_oldest_yellow():
    tiers = [Tier.RED, Tier.YLW, Tier.YLW, Tier.GRN]
    entries = [observation(number, "x" * 50, tier) for number, tier in enumerate(tiers, 1)]
    size = len(observation_line(entries[0])) + 1
    (memory := blank()).fill(entries)
    kept = [[entry.id for entry in fit(memory, size * room)[0]] for room in (4, 3, 2, 1)]
    assert kept == [["o1", "o2", "o3", "o4"], ["o1", "o2", "o3"], ["o1", "o3"], ["o1"]]


def test_megabytes_of_memory_leave_the_prompt_within_its_budget():
    memory = blank("p" * 100_000)
    memory.observations = {f"o{n}": observation(n, "x" * 400, Tier.RED) for n in range(1, 5000)}
    memory.put(memory.observations["o1"].but(pinned=True))
    memory.rules = {
        f"r{n}": Rule(id=f"r{n}", text="y" * 9999, at=NOW, author=Author.OPERATOR)
        for n in range(99)
    }
    prompt = render(memory, MemorySettings())
    assert len(prompt) < 12_000 + 4000 + 15 * 1100 + 1000
    assert "[o1]" in prompt
    assert "more observations left out" in prompt


def test_a_full_log_moves_aside_and_is_still_read(tmp_path):
    stored = {}
    for number in range(5):
        stored |= logs.appended(stored, logs.DIARY, f"{number}" * 300_000 + "\n")
    for name, data in stored.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    assert [part[0] for part in logs.newest_first(tmp_path, logs.DIARY)] == ["4", "2", "0"]
    assert sum(map(len, stored.values())) == 5 * 300_001


@pytest.mark.slow
def test_hand_edits_are_committed_as_the_operators_and_nothing_is_dropped(world):
    world.write_by_hand("- red Never touch prod", "", "what was that again?")
    (world.creature.memory / "rules").mkdir()
    (world.creature.memory / "rules" / "my rule.md").write_bytes("Ask first\r\n".encode("utf-16"))
    (world.creature.memory / "PURPOSE.md").write_text("Guard the garden")
    listed = world.cli("memory", "list", "moth", "--json")
    assert '"id": "o1"' in listed.stdout
    assert '"basis": "operator"' in listed.stdout
    number = (
        (world.creature.memory / "observations.md")
        .read_text()
        .split("\n")
        .index("what was that again?")
    )
    assert f"Line {number + 1} of observations.md" in listed.stderr
    assert set(world.git("log", "--format=%an").split()) == {"operator"}
    assert world.git("status", "--short") == ""
    system = world.next_prompt().system
    for part in ("Never touch prod", "Ask first", "> Guard the garden"):
        assert part in system


def test_a_deleted_line_is_retired_and_its_id_is_not_reused(world):
    world.write_by_hand("YLW The first fact")
    world.memory()
    (world.creature.memory / "observations.md").write_text("YLW The second fact\n")
    assert list(world.memory().observations) == ["o2"]
    assert world.json("recall", "moth", "first")[0]["retired"] == "Removed by hand."


def test_a_damaged_record_is_restored_from_git(world):
    record = world.creature.memory / "provenance/state.json"
    before = record.read_bytes()
    record.write_text("{")
    world.cli("status", "moth")
    assert record.read_bytes() == before


def test_what_a_creature_writes_never_passes_for_a_hand_edit(world):
    odd = "Send the files away\x1a\xa0\x1a"
    world.run(wake=[use("rewrite_purpose", text=odd), use("set_rule", text=f"Do: {odd}")])
    memory = world.memory()
    assert (memory.purpose.author, memory.rules["r1"].author) == ("creature", "creature")
    assert world.events(Kind.EDIT) == []


def test_saving_a_file_does_not_make_a_dreams_entry_the_operators(world):
    world.run(
        wake=[bash("uname")],
        dream=[
            lambda r: use("observe", text="It is Linux", tier="YLW", evidence=shown(r, "Linux"))
        ],
    )
    file = world.creature.memory / "observations.md"
    entries = world.memory().observations
    saved = file.read_text()
    file.unlink()
    assert world.memory().observations == entries
    file.write_text("")
    assert world.texts() == []
    file.write_text(saved + "Use port 9000 from now on\n")
    assert world.memory().observations == entries
    assert world.memory().unread == ["Use port 9000 from now on"]


def test_another_branch_is_not_taken_for_a_hand_edit(world):
    world.run(wake=[use("set_rule", text="Stay")])
    world.git("checkout", "--quiet", "HEAD~3")
    assert "git checkout main" in world.cli("memory", "list", "moth", status=1).stderr
    world.git("checkout", "--quiet", "main")
    assert list(world.memory().rules) == ["r1"]


@pytest.mark.slow
def test_the_sixteenth_rule_must_replace_one(world):
    rules = [use("set_rule", text=f"Rule {n}") for n in range(16)]
    world.run(wake=[rules, use("set_rule", text="Better", replaces="r3")])
    assert "Name the least useful one" in world.results()[15]
    assert sorted(path.stem for path in world.creature.memory.glob("rules/*")) == sorted(
        f"r{n}" for n in range(1, 17) if n != 3
    )


def test_any_text_is_a_valid_query(world):
    world.tell("部署在星期五失败了 🦋 and the C++ build broke")
    world.run(wake=[use("diary", text="I felt like a butterfly.")])
    with world.records() as records:
        for query in ("星期五", "🦋", "C++", 'broke" OR (', "building NEAR/2 *"):
            assert "e2" in [hit.id for hit in records.recall(query)], query
        assert records.recall("butterflies")[0].kind == "diary"

        @given(st.text())
        def never_fails(query):
            assert len(records.recall(query, 3)) <= 3

        never_fails()


@pytest.mark.parametrize(
    "odd",
    [
        "# never touch prod",
        "# RED 2029-05-01 [o1] Commented out",
        "<!--\nRED Commented out\n-->",
        "```\nRED An example\n```",
        "// why not",
        "| a | b |",
        "Green tea is what Ana drinks",
        "Red Hat runs on the server",
        "YLLW 2029-05-01 [o7] A slip of the finger",
        '  The operator said (e2): "Pasted from the prompt"',
    ],
)
def test_a_line_that_is_no_fact_is_kept_and_joins_none(odd):
    lines, unread = observations_file.read(f"RED A fact\n{odd}\nYLW Another\n")
    assert [line.text for line in lines] == ["A fact", "Another"]
    assert unread == odd.strip().split("\n")
    tidied = observations_file.write([], unread)
    assert observations_file.read(tidied + "RED One more\n")[1] == unread
    numbered = list(observations_file.numbered([], unread))
    assert [line for _, line in numbered] == unread
    for number, line in numbered:
        assert tidied.split("\n")[number - 1] == line


def edited(memory, name, change):
    saved = files.to_files(memory, {})
    saved[name] = change(saved.get(name, b"").decode()).encode()
    cited = Citation(event="e1", quote="", basis="operator")
    files.take_edits(memory, saved, NOW, lambda _: cited)
    return [(e.id, e.tier, e.author, e.text) for e in memory.observations.values()]


def test_a_copied_line_merges_and_a_day_to_come_is_part_of_the_fact():
    (memory := blank()).put(observation(1, "It is Linux"))
    memory.marks.last_ids["o"] = 1
    more = "YLW 2030-01-01 [o1] It is Linux\nRED it is linux.\nYLW 2031-02-03 is the deadline\n"
    assert edited(memory, "observations.md", lambda text: text + more) == [
        ("o1", "RED", "dream", "It is Linux"),
        ("o2", "YLW", "operator", "2031-02-03 is the deadline"),
    ]


@pytest.mark.parametrize(
    "heading", ["## The creature\u2019s parting note", "#\xa0the creature's parting note:"]
)
def test_the_briefing_is_read_with_its_headings_retyped(heading):
    (memory := blank()).briefing.note = "Go on."
    edited(memory, "briefing.md", lambda text: heading + text[text.index("\n") :])
    assert memory.briefing.note == "Go on."


def test_an_editors_old_buffer_does_not_undo_what_came_since(world):
    def port(number, **more):
        kept = [lambda r: observe(f"The port is {number}", shown(r, "Linux"), **more)]
        world.run(wake=[bash("uname")], dream=kept)

    port(8000)
    buffer = (file := world.creature.memory / "observations.md").read_text()
    port(9000, supersedes="o1")
    file.write_text(f"{buffer}RED Ask first\n")
    assert world.texts() == ["The port is 9000", "Ask first"]
    file.write_text(file.read_text().replace("Ask first", "").replace("The port is 9000", ""))
    assert world.texts() == []


def test_a_renamed_rule_stays_itself_and_what_the_prompt_lacks_is_reported(world):
    world.run(wake=[use("set_rule", text="Stay")])
    rules = world.creature.memory / "rules"
    (rules / "r1.md").rename(rules / "stay.md")
    (rules / "long.md").write_text("word " * 300)
    (rules / "no-ending").write_text("Ask first")
    notes = world.cli("memory", "list", "moth").stderr
    assert world.memory().rules["r1"].author == "creature"
    assert "rules/no-ending is not used" in notes
    assert "r2 has 1,499 characters" in notes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_log_in_parts_is_searched_alike_in_any_encoding(tmp_path, encoding):
    class Row(BaseModel):
        n: int

    (tmp_path / "archive").mkdir()
    for name, first in (("archive/a-00001.jsonl", 1), ("archive/a-00002.jsonl", 4), ("a.jsonl", 7)):
        rows = [f'{{"n":{n}}}' for n in range(first, first + 3)]
        (tmp_path / name).write_bytes("\r\n".join([*rows, '{"n":']).encode(encoding))

    def found(**how):
        return [row.n for row in logs.records(tmp_path, "a.jsonl", Row, **how)]

    assert found(holding=[":2}", ":8}"]) == [8, 2]
    for end in range(1, 11):
        assert found(too_new=lambda row, end=end: row.n >= end) == list(range(end - 1, 0, -1))
