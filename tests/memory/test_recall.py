"""What recall finds, and in which order, on a real journal and real files."""

from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from orchestrator.clock import Clock
from orchestrator.home.history import Author
from orchestrator.journal.events import Kind, Phase
from orchestrator.journal.store import Journal
from orchestrator.journal.tokenizer import query_terms
from orchestrator.memory.entries import (
    Candidate,
    Memory,
    Observation,
    Purpose,
    Retirement,
    Rule,
    Sighting,
)
from orchestrator.memory.recall import as_text, recall

AT = datetime(2026, 3, 14, tzinfo=UTC)
FILLER = "lorem ipsum dolor sit amet " * 60
on_one_journal = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None
)


class Life(Clock):
    """A journal and a memory, with a clock that stands still."""

    def __init__(self, folder):
        self.at = AT
        self.folder = folder
        self.journal = Journal(folder / "journal.db", self)
        purpose = Purpose(text="Tend the garden", at=AT, author=Author.OPERATOR, operator_text="")
        self.memory = Memory(purpose=purpose)

    def now(self):
        return self.at

    def wake(self):
        self.journal.append(Phase.WAKE, Kind.WAKE_STARTED)

    def tell(self, text):
        return self.journal.append(Phase.OPERATOR, Kind.MESSAGE, text).label

    def say(self, text):
        return self.journal.append(Phase.WAKE, Kind.REPLY, text, calls=[]).label

    def act(self, command, output="", tool="bash"):
        given = {"command": command}
        self.journal.append(Phase.WAKE, Kind.REPLY, calls=[{"name": tool, "input": given}])
        return self.journal.append(Phase.WAKE, Kind.ACTION, output, tool=tool, input=given)

    def write(self, name, text, encoding="utf-8"):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, encoding)

    def retire(self, *entries, log="retired.jsonl", reason="Outdated"):
        records = [Retirement(entry=e, at=AT, by=Author.OPERATOR, reason=reason) for e in entries]
        self.write(log, "".join(f"{record.model_dump_json()}\n" for record in records))

    def hits(self, query, limit=10):
        return recall(query, self.memory, self.folder, self.journal, limit)

    def ids(self, query, limit=10):
        return [hit.id for hit in self.hits(query, limit)]


@pytest.fixture
def life(tmp_path):
    life = Life(tmp_path)
    with life.journal:
        yield life


def observation(number, text):
    return Observation(
        id=f"o{number}", text=text, at=AT, confirmed=AT, tier="YLW", author=Author.OPERATOR
    )


def test_every_part_of_memory_is_found_with_its_kind_and_date(life):
    life.memory.observations["o1"] = observation(1, "The garden is dry")
    life.memory.rules["r1"] = Rule(id="r1", text="Water the garden", at=AT, author=Author.OPERATOR)
    seen = [Sighting(at=AT.replace(day=15), context="wake 1")]
    life.memory.candidates["c1"] = Candidate(id="c1", text="A garden", tier="YLW", sightings=seen)
    life.retire(observation(2, "The garden is wet"), log="archive/retired-00001.jsonl")
    life.write("diary.md", "## 2026-03-01 10:00\n\nI like the garden.\n")
    life.write("days/2026-03-02.md", "# 2026-03-02\n\n## Dream 1\n\nWeeded the garden.", "utf-16")
    life.tell("Mind the garden")
    assert {(hit.id, hit.kind, hit.date, hit.retired) for hit in life.hits("gardens")} == {
        ("purpose", "purpose", "2026-03-14", None),
        ("o1", "YLW observation", "2026-03-14", None),
        ("r1", "rule", "2026-03-14", None),
        ("c1", "unverified claim", "2026-03-15", None),
        ("o2", "YLW observation", "2026-03-14", "Outdated"),
        ("diary", "diary", "2026-03-01", None),
        ("days/2026-03-02.md", "daily note", "2026-03-02", None),
        ("e1", "operator's message", "2026-03-14", None),
    }
    assert "[o2] 2026-03-14, YLW observation, RETIRED (Outdated)" in as_text(life.hits("wet"))


def test_a_skill_is_found_by_its_name_and_by_its_body(life):
    life.write("skills/prune-roses/SKILL.md", "Cut above a bud, says the café.", "cp1252")
    for query in ("roses", "bud", "cafe"):
        assert [(hit.id, hit.kind) for hit in life.hits(query)] == [("prune-roses", "skill")]


def test_a_daily_note_is_a_whole_section(life):
    life.write("days/2026-03-02.md", "## Slugs\n\nMany.\n\nBeer helps.\n\n## Moles\n\nNone.\n")
    assert [hit.text for hit in life.hits("beer")] == ["Slugs Many. Beer helps."]


def test_an_edit_shows_in_the_next_search(life):
    life.write("days/2026-03-02.md", "## Slugs")
    assert life.ids("slugs")
    life.write("days/2026-03-02.md", "## Moles now")
    assert life.ids("moles") and not life.ids("slugs")
    (life.folder / "days/2026-03-02.md").unlink()
    assert not life.ids("moles")


def test_damaged_files_hide_nothing_else(life):
    life.retire(observation(1, "Slugs eat lettuce"))
    life.write("retired.jsonl", "{slugs\n" + (life.folder / "retired.jsonl").read_text())
    life.write("days/2026-13-45.md", "## Slugs")
    (life.folder / "skills/odd/SKILL.md").mkdir(parents=True)
    assert set(life.ids("slugs")) == {"o1", "days/2026-13-45.md"}


@pytest.mark.parametrize("query", ["slugs", "->"])
def test_a_restored_entry_shows_only_as_live(life, query):
    entry = observation(1, "Slugs -> beer")
    life.retire(entry, log="archive/retired-00001.jsonl", reason="First")
    life.retire(entry, reason="Second")
    assert [hit.retired for hit in life.hits(query)] == ["Second"]
    life.memory.observations["o1"] = entry
    assert [hit.retired for hit in life.hits(query)] == [None]
    life.memory.observations["o1"] = observation(1, "Slugs -> salt")
    assert [hit.retired for hit in life.hits(query)] == [None, "Second"]


def test_a_live_entry_leads_the_many_that_it_replaced(life):
    life.retire(*(observation(n, f"The disk is {n} full") for n in range(400)))
    life.memory.observations["o400"] = observation(400, "The disk is nearly full, as of this noon")
    assert life.ids("disk full")[0] == "o400"


def test_memory_leaves_room_for_events_and_a_weak_match_follows_them(life):
    life.memory.observations = {f"o{n}": observation(n, f"The build takes {n}s") for n in range(20)}
    event = life.act("make", "build failed: missing libssl").label
    assert life.ids("build").index(event) == 9
    assert life.ids("build libssl")[0] == event


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("部署在星期五失败了", "星期五"),
        ("我的猫很可爱", "猫"),
        ("データベースが壊れた", "データベース"),
        ("서버가 멈췄습니다", "서버"),
        ("เซิร์ฟเวอร์ล่มเมื่อวานนี้", "เมื่อวาน"),
        ("सर्वर बंद हो गया", "सर्वर"),
        ("تعطل الخادم أمس", "الخادم"),
        ("ДИСК полон", "диск"),
        ("Die Straße ist gesperrt", "STRASSE"),
        ("shipped🚀today", "🚀"),
        ("thanks ❤️", "❤"),
        ("a => b", "=>"),
        ("to be or not to be", "to be"),
        ("I wrote the parser", "write"),
        ("NEAR the end", 'NEAR( "end* ^body:'),
        ("slugs again", "slugs\x00\ud800"),
        pytest.param("slugs again", "slugs " + "x.y" * 300_000, id="very long"),
    ],
)
def test_any_script_is_found_in_the_journal_and_in_memory(life, text, query):
    life.tell("Something else 别的 อื่น 🐌")
    life.wake()
    life.memory.observations["o1"] = observation(1, text)
    event = life.tell(text)
    assert set(life.ids(query)[:2]) == {"o1", event}


@on_one_journal
@given(st.text(st.characters()) | st.text('"*^:()+-{} aNEAROD\x00é星'))
def test_any_text_can_be_stored_and_asked(life, text):
    life.act(text, text)
    assert len(life.hits(text, 3)) <= 3


def test_punctuation_is_found_in_commands_and_not_in_how_events_are_stored(life):
    wanted = life.act("awk '{}'").label
    for _ in range(12):
        life.act("ls", "a")
        life.act("x", "{", tool="recall")
    assert life.ids("{") == [wanted]


def test_recall_does_not_find_its_own_results(life):
    life.act("slugs", "slugs", tool="recall")
    assert as_text(life.hits("slugs")) == "Nothing found. Try other words."


def test_a_short_answer_is_found_by_its_question_within_one_wake(life):
    life.say("Good night.")
    life.wake()
    question = life.say("Which port does staging use?")
    answer = life.tell("It is 8443.")
    assert life.ids("staging port") == [question, answer]


def test_a_long_output_does_not_borrow_from_its_neighbours(life):
    life.say("Looking for the staging port.")
    beside = life.act("cat notes", FILLER).label
    life.wake()
    holding = life.act("cat config", f"{FILLER} port 8443").label
    ids = life.ids("staging port")
    assert ids.index(holding) < ids.index(beside)


def test_a_named_author_comes_first(life):
    told = life.tell("Deploy on Monday")
    life.wake()
    said = life.say("Deploy on Friday")
    assert life.ids("deploy") == [said, told]
    assert life.ids("what did the operator say about the deploy?") == [told, said]


@pytest.mark.parametrize("date", ["2026-03-14", "14 March", "March 14th, 2026", "in March"])
def test_a_date_in_the_query_favours_that_date(life, date):
    wanted = life.act("backup", "backup done").label
    life.at = AT.replace(month=6)
    life.wake()
    life.act("backup", "backup done")
    assert life.ids(f"backup {date}")[0] == wanted


def test_a_whole_path_beats_its_parts(life):
    whole = life.act("ls", "src/app/main.py").label
    life.wake()
    life.act("ls", "app/src/py.main")
    assert life.ids("src/app/main.py")[0] == whole


def test_a_long_hit_shows_the_part_that_matches(life):
    life.act("make", f"{FILLER} undefined symbols {FILLER}")
    (hit,) = life.hits("undefined symbol")
    assert "undefined symbols" in hit.text and len(hit.text) <= 402


def test_a_common_term_still_scores_the_events_that_a_rare_one_selects(life):
    texts = ["slug beer"] + ["slug salt"] * 20 + ["beer wine"] * 13_000
    life.journal.extend((AT, Phase.OPERATOR, Kind.MESSAGE, text, {}) for text in texts)
    terms = query_terms("slug beer")
    pruned = life.journal.matches(terms, 10)
    whole = life.journal.matches(terms, 10, prune=False)
    assert len(pruned.best) == 21 < len(whole.best)
    assert list(pruned.best.items()) == list(whole.best.items())[:21]
    assert next(iter(pruned.best)) == 1
    assert len(life.hits("beer")) == 10


@on_one_journal
@given(st.text('abA "_é星\n', max_size=12), st.text('abA "_é星\n', max_size=4))
def test_outputs_are_found_by_any_exact_part(life, output, part):
    life.say(output)
    last = life.act("cat", output)
    earlier = [e for e in life.journal.since(0, Kind.ACTION) if part in e.text and e.id < last.id]
    assert list(life.journal.outputs_holding(part, last.id)) == earlier[::-1]


def test_outputs_can_be_narrowed_by_more_texts(life):
    events = [life.act("cat", f"all {'passed' if n % 2 else 'failed'} {n}") for n in range(60)]
    assert list(life.journal.outputs_holding("all", 1000)) == events[::-1]
    found = life.journal.outputs_holding("all", 1000, also=["passed", "59"])
    assert list(found) == events[-1:]


def test_typed_words_are_found_whole_in_order_and_in_their_case(life):
    for command in ("echo All passed", "echo passed all", "echo tall passed", "echo _ 星 a.b/c"):
        life.act(command)
    first = life.act("echo all passed").id - 1
    output = life.act("echo all passed")
    found = {
        phrase: life.journal.first_typed(phrase, output, by_any_call=True)
        for phrase in ("all passed", "all pass", "_", "星 a.b/c", "a.b", '"', "")
    }
    assert {k: v for k, v in found.items() if v} == {"all passed": first, "_": 7, "星 a.b/c": 7}
