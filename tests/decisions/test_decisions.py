import pytest

from orchestrator.actions.home import Torpor
from orchestrator.decisions.decision import StaleDecision
from orchestrator.errors import TorporError
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import MessagePosted, QuestionAsked
from tests.world import hold_retirement, offer


@pytest.fixture
def home(world):
    return Torpor(world.home.root, clock=world.clock)


def ask(world, text, *choices):
    with world.handle._target.changing() as operation:
        operation.records.journal.append(Phase.WAKE, QuestionAsked, text, choices=list(choices))


def hold(world, *texts):
    for text in texts:
        world.handle.memory.add(text)
    for entry_id in world.memory().observations:
        hold_retirement(world, entry_id)


def test_one_list_holds_every_kind_with_the_most_pressing_first(world, home):
    hold(world, "The tide turns at noon")
    offer(world, {"notes.md": "Mind the tide.\n"})
    ask(world, "Which harbour?")

    question, proposal, held = home.decisions()

    assert [question.kind, proposal.kind, held.kind] == ["question", "proposal", "held"]
    assert "+Mind the tide." in proposal.diff
    assert ("It kept failing.", "creator") in [(d.text, d.source) for d in proposal.details]
    assert (question.details[0].text, question.details[0].source) == ("Which harbour?", "creature")
    assert home.decisions("moth") == [question, proposal, held]


@pytest.mark.slow
def test_an_id_and_a_choice_fit_a_button_even_with_the_longest_name(world, home):
    offer(world, {"notes.md": "Mind the tide.\n"})
    (decision,) = home.decisions()
    longest = decision.id.replace("moth", "m" * 40)

    assert max(len(f"{longest}:{choice.key}") for choice in decision.choices) <= 64


@pytest.mark.slow
def test_approving_merges_once_and_the_id_is_then_stale(world, home):
    offer(world, {"notes.md": "Mind the tide.\n"})
    (decision,) = home.decisions()

    assert "Merged p1" in home.decide(decision.id, "approve").message
    assert world.states() == ["merged"]
    with pytest.raises(StaleDecision):
        home.decide(decision.id, "reject")


def test_a_wrong_choice_or_a_missing_reason_decides_nothing(world, home):
    offer(world, {"notes.md": "Mind the tide.\n"})
    (decision,) = home.decisions()

    with pytest.raises(TorporError, match="approve, reject, send-back"):
        home.decide(decision.id, "maybe")
    with pytest.raises(TorporError, match="say why"):
        home.decide(decision.id, "send-back")
    assert home.decisions() == [decision]


def test_held_memory_that_has_changed_since_it_was_shown_is_refused(world, home):
    hold(world, "The tide turns at noon")
    (shown,) = home.decisions()
    world.handle.memory.pin("o1")

    with pytest.raises(StaleDecision):
        home.decide(shown.id, "accept")
    (fresh,) = home.decisions()
    assert "(pinned)" in fresh.details[0].text
    home.decide(fresh.id, "accept")
    assert not world.memory().observations


def test_any_text_answers_a_question(world, home):
    ask(world, "Which harbour?")
    (decision,) = home.decisions()

    home.decide(decision.id, text="The north one")

    assert world.events(MessagePosted)[-1].text == "The north one"
    assert home.decisions() == []


def test_a_choice_answers_its_question_in_the_choices_own_words(world, home):
    ask(world, "Which harbour?", "North", "South")
    (decision,) = home.decisions()

    home.decide(decision.id, "b")

    answer = world.events(MessagePosted)[-1]
    assert (answer.text, f"e{answer.data['answers']}") == ("South", decision.subjects[0])


def test_a_question_is_dismissed_from_the_terminal_and_nothing_is_sent(world, home):
    ask(world, "Which harbour?", "North", "South")
    (decision,) = home.decisions()

    done = world.cli("decide", decision.id, stdin="dismiss\n")

    assert "dismiss" in done.stderr
    assert "Dismissed" in done.stdout
    assert (home.decisions(), world.events(MessagePosted)) == ([], [])


def test_a_question_is_dismissed_from_the_dashboard(world, home, site):
    ask(world, "Which harbour?")
    page = f"/decisions/{home.decisions()[0].id}"
    assert '<button class="" name="choice" value="dismiss">' in site.get(page).text

    assert site.post(page, data={"choice": "dismiss", "text": "North"}).status_code == 400
    assert site.post(page, data={"choice": "dismiss", "text": ""}).status_code == 303

    assert (home.decisions(), world.events(MessagePosted)) == ([], [])


def test_a_creatures_choice_that_reads_dismiss_is_still_an_answer(world, home):
    ask(world, "What about the warning?", "Dismiss", "Mend")
    (decision,) = home.decisions()
    assert [choice.source for choice in decision.choices] == ["creature", "creature", "torpor"]

    home.decide(decision.id, "a")

    assert world.events(MessagePosted)[-1].text == "Dismiss"


def test_an_unknown_id_is_refused(home):
    for id in ("", "moth", "gnat-0123456789ab", "../moth-1", "moth-0123456789ab"):
        with pytest.raises(StaleDecision):
            home.decide(id, "approve")
