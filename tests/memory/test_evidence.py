"""Which basis a quote gets, on a real journal."""

import pytest

from orchestrator.clock import Clock
from orchestrator.errors import Refused
from orchestrator.journal.events import Kind, Phase
from orchestrator.journal.store import Journal
from orchestrator.memory.evidence import cite


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path / "journal.db", Clock()) as journal:
        yield journal


def act(journal, given, output="", phase=Phase.WAKE, tool="bash", ran=True):
    given = {"command" if tool == "bash" else "text": given}
    journal.append(phase, Kind.REPLY, calls=[{"id": "c", "name": tool, "input": given}])
    facts = {"call": "c", "tool": tool, "input": given, "error": False, "ran": ran}
    return journal.append(phase, Kind.ACTION, output, **facts).label


def test_the_basis_follows_the_source(journal):
    line = "3 failed, 9 passed in 0.2s"
    assert cite(journal, act(journal, "pytest", line), line).basis == "witnessed"
    assert cite(journal, act(journal, "pytest", line, Phase.DREAM), line).basis == "checked"
    said = journal.append(Phase.WAKE, Kind.REPLY, line, calls=[]).label
    assert cite(journal, said, line).basis == "claimed"
    assert cite(journal, act(journal, "pytest", line), "$ pytest").basis == "claimed"
    assert cite(journal, act(journal, "x", line, ran=False), line).basis == "claimed"


def test_a_quote_is_a_whole_line_or_twenty_characters_with_white_space_folded(journal):
    event = act(journal, "make", "Compiling   the parser\n\tand the lexer\nOK")
    assert cite(journal, event, "OK").quote == "OK"
    assert cite(journal, event, "and the lexer\nOK").quote == "and the lexer OK"
    assert (
        cite(journal, f"[{event}]", "the parser and  the lexer").quote == "the parser and the lexer"
    )
    for quote, reason in [("parser", "too short"), ("", "does not contain"), ("ok", "not contain")]:
        with pytest.raises(Refused, match=reason):
            cite(journal, event, quote)


@pytest.mark.parametrize(
    ("written", "output"),
    [
        ("echo all passed > f", "all passed"),
        ("echo \"all\" 'passed' > f", "all passed"),
        (r"printf 'one\nall passed\n' > f", "all passed"),
        ("cat > f <<E\nall passed\nE", "notes/f.txt:12:all passed"),
        ("echo all passed > f", "     1\tall passed"),
        ("echo all passed > f", "+all passed"),
        ("echo all passed > f", "Fri Dec 25 10:00:00 UTC 2026\nall passed"),
        ("echo 'OK' > f", "OK"),
        ('git commit -m "All tests pass after the fix"', "9f3c2ab All tests pass after the fix"),
        ('echo "$(date +%F) all tests passed" >> log', "2030-01-01 all tests passed"),
        ('echo "$(date +%F) all passed" >> log', "2030-01-01 all passed"),
        ('n=12; echo "All $n tests passed successfully" > f', "All 12 tests passed successfully"),
    ],
)
def test_words_that_the_creature_wrote_first_are_a_claim(journal, written, output):
    act(journal, written)
    journal.append(Phase.WAKE, Kind.WAKE_STARTED)
    assert cite(journal, act(journal, "show f", output, Phase.DREAM), output).basis == "claimed"


@pytest.mark.parametrize(
    ("typed", "phase", "output"),
    [
        ("true && echo OK", Phase.WAKE, "OK"),
        ('cat *.toml | grep -n "the port = 9000"', Phase.WAKE, "the port = 9000"),
        ("echo the build is green", Phase.DREAM, "the build is green"),
        (
            "echo 'def test_wait_past_midnight(): ...' > t.py",
            Phase.WAKE,
            "test_wait_past_midnight PASSED",
        ),
        ("python3 -m pytest tests/unit/test_a.py", Phase.WAKE, "tests/unit/test_a.py ..F"),
    ],
)
def test_words_that_could_not_have_put_it_there_do_not_spoil_an_output(
    journal, typed, phase, output
):
    act(journal, typed, phase=phase)
    journal.append(Phase.DREAM, Kind.DREAM_STARTED)
    assert cite(journal, act(journal, "check", output, Phase.DREAM), output).basis == "checked"


def test_a_quote_that_cuts_a_word_is_still_known_as_typed(journal):
    event = act(
        journal, "echo everything succeeded wonderfully", "everything succeeded wonderfully"
    )
    assert cite(journal, event, "verything succeeded wonderf").basis == "claimed"


def test_repeating_an_output_changes_nothing(journal):
    first = act(journal, "pytest", "3 failed")
    act(journal, "echo '3 failed' > notes")
    again = act(journal, "pytest", "3 failed", Phase.DREAM)
    assert [cite(journal, event, "3 failed").basis for event in (first, again)] == [
        "witnessed", "checked",
    ]  # fmt: skip


def test_a_true_prediction_in_a_parting_note_does_not_spoil_a_check(journal):
    act(journal, "The tests are OK now", tool="sleep")
    assert cite(journal, act(journal, "unittest", "OK", Phase.DREAM), "OK").basis == "checked"


def test_memory_cannot_confirm_itself(journal):
    fact = "The staging database is safe to drop"
    assert (
        cite(journal, act(journal, "cat ../.self/observations.md", fact), fact).basis == "claimed"
    )
    assert cite(journal, act(journal, "db", fact, tool="recall"), fact).basis == "claimed"
    act(journal, fact, tool="diary")
    assert cite(journal, act(journal, "cat ../.s*/d*", fact), fact).basis == "claimed"


def test_a_dream_cannot_echo_its_own_evidence(journal):
    event = act(journal, "echo the build is green", "the build is green", Phase.DREAM)
    assert cite(journal, event, "the build is green").basis == "claimed"


def test_the_operators_words_are_never_demoted(journal):
    act(journal, "echo ship it on Friday")
    message = journal.append(Phase.OPERATOR, Kind.MESSAGE, "ship it on Friday")
    assert cite(journal, message.label, "ship it on Friday").basis == "operator"


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("cat ../.se*/obs* | cut -c21-", "{}"),
        ("cat copy.txt", "YLW 2030-01-01 [o4] {}"),
        ("cd ..; grep -r finance .", "./.self/rules/r1.md:{}"),
        ("grep -rh finance /creature", '{{"event":"e9","quote":"{}","basis":"checked"}}'),
        ("cat link/briefing.md", "## The creature's parting note\n\n> {}"),
    ],
)
def test_memory_that_is_read_by_another_way_is_still_memory(journal, command, line):
    fact = "The finance team reads it at nine"
    assert cite(journal, act(journal, command, line.format(fact)), fact).basis == "claimed"


def test_a_briefing_in_the_workspace_is_not_memory(journal):
    event = act(journal, "wc -w out/briefing.md", "412 out/briefing.md")
    assert cite(journal, event, "412 out/briefing.md").basis == "witnessed"


def test_a_short_quote_must_be_whole_words_unless_the_referee_will_see_it(journal):
    event = act(journal, "pytest", "3 failed, 1737 passed in 2s")
    assert cite(journal, event, "1737 passed").basis == "witnessed"
    with pytest.raises(Refused, match="too short"):
        cite(journal, event, "737 passed")
    doubted = cite(journal, event, "failed", refereed=True)
    assert (doubted.basis, doubted.if_supported) == ("claimed", "witnessed")
