"""Deciding from a phone, on both services."""

import pytest

from orchestrator.phone import layout
from tests.phone.phones import asks
from tests.phone.telegram_stand_in import STRANGER, Refusal
from tests.world import MAIN, as_gnat, hold_retirement, offer, saying, until
from torpor import Choice, Decision, Detail


def answers(world):
    return [(m.answers and m.answers.text, m.text) for m in world.handle.messages() if not m.asks]


def test_each_question_is_answered_by_its_own_button_or_reply(world, app):
    asks(world, "Which branch?", ["main", "Approve /stop"])
    asks(world, "What next?")
    branch = app.sees_buttons(3)
    next_step = app.sees("What next?")
    assert branch.quotes == ["Which branch?", "1. main\n2. Approve /stop"]
    app.write("stop", reply_to=next_step)
    app.press(branch, 0)
    until(lambda: not world.handle.questions())
    app.press(branch, 1)
    app.sees("Nothing was done.")
    app.write("Or rather the docs.", reply_to=next_step)
    app.catch_up()
    assert answers(world) == [
        ("What next?", "stop"),
        ("Which branch?", "main"),
        (None, "Or rather the docs."),
    ]


def test_a_question_is_dismissed_by_its_button_or_by_the_word(world, app):
    asks(world, "Which branch?", ["main", "next"])
    asks(world, "What next?")
    app.press(app.sees_buttons(3), 2)
    app.sees("Dismissed")
    assert "Dismissed" in app.answer_to("Dismiss", reply_to=app.sees("What next?")).text
    assert (world.handle.questions(), answers(world)) == ([], [])


def test_a_reply_that_can_be_an_answer_never_dismisses(world, app):
    asks(world, "How many retries?")
    asks(world, "What about the warning?", ["Dismiss"])
    app.write("1", reply_to=app.sees("How many retries?"))
    app.write("dismiss", reply_to=app.sees("What about the warning?"))
    app.catch_up()
    assert answers(world) == [("How many retries?", "1"), ("What about the warning?", "Dismiss")]


@pytest.mark.slow
def test_a_proposal_arrives_whole_and_a_tap_merges_that_commit(world, app):
    proposal = offer(as_gnat(world), saying("Hello"), diagnosis="It never greets.")
    shown = app.sees_buttons(3)
    assert "It never greets." in shown.quotes
    assert "Hello. You are a creature" in shown.quotes[-1]
    assert proposal.commit in shown.text
    assert "Choose from: Approve" in app.answer_to("approve it later", reply_to=shown).text
    assert world.states() == ["pending"]
    app.press(shown, 0)
    until(lambda: world.states() == ["merged"])
    assert world.genome() == saying("Hello")


def test_a_button_never_decides_anything_but_what_its_message_showed(world, app):
    first = offer(as_gnat(world), saying("One"))
    shown = app.sees_buttons(3)
    world.handle.proposals.reject(first.id, why="No.")
    offer(world, saying("Two"))
    app.sees("Two. You are")
    app.press(shown, 0)
    app.sees("Nothing was done.")
    assert "Nothing was done." in app.answer_to("approve", reply_to=shown).text
    assert world.states() == ["rejected", "pending"]


@pytest.mark.slow
def test_a_choice_that_needs_a_reason_asks_for_one(world, app):
    offer(as_gnat(world), saying("Hello"))
    app.press(app.sees_buttons(3), 2)
    prompt = app.sees("with your reason")
    assert world.states() == ["pending"]
    app.answer_to("Add a test.", reply_to=prompt)
    (proposal,) = world.proposals()
    assert proposal.state != "pending"
    assert "Add a test." in repr(proposal)


@pytest.mark.slow
def test_held_memory_is_decided_by_a_reply(world, app):
    world.write_by_hand("- RED 10:00 The tide is high at six.")
    (entry,) = world.memory().observations
    hold_retirement(world, entry)
    world.tell("So that the journal changes, as it does when a dream ends.")
    shown = app.sees_buttons(2)
    assert "The tide is high at six." in shown.quotes[0]
    assert "Accepted." in app.answer_to("1", reply_to=shown).text
    assert world.texts() == []


LONG_PATCH = {"main.py": MAIN + "# One more line.\n" * 400}


@pytest.mark.slow
def test_a_long_diff_is_attached_and_only_the_last_part_decides(world, on_telegram, telegram):
    offer(as_gnat(world), LONG_PATCH)
    with on_telegram.pair().served():
        details, diff, choices = on_telegram.news()
        assert diff.file[1].decode() == on_telegram.home.decisions()[0].diff
        assert [shown.is_silent for shown in (details, diff, choices)] == [True, True, False]
        assert "only a part" in on_telegram.answer_to("approve", reply_to=details).text
        telegram.press(choices.raw, choices.buttons[0], sender=STRANGER)
        on_telegram.answer_to("Reject: too long", reply_to=choices)
        until(lambda: not choices.raw["buttons"])
    assert world.states() == ["rejected"]
    assert "too long" in repr(world.proposals()[0])


@pytest.mark.slow
def test_no_buttons_come_if_the_diff_is_refused(world, on_telegram, telegram):
    offer(as_gnat(world), LONG_PATCH)
    telegram.faults["sendDocument"].append(Refusal(413, "Request Entity Too Large"))
    with on_telegram.pair().served():
        details, refusal = on_telegram.news()
    assert details.buttons == refusal.buttons == []
    assert "torpor decisions" in refusal.text


def test_a_kind_of_decision_that_it_has_never_heard_of_is_laid_out(world):
    details = [Detail("Cost", "$3"), Detail("Reason", "Trust me.", "creature")]
    choices = [Choice("yes", "Buy"), Choice("no", "Leave it")]
    decision = Decision("moth", "purchase", ["x1"], world.clock.now(), "Buy it?", details, choices)
    (post,) = layout.decision_parts(decision)
    assert (post.decision, post.buttons) == (decision.id, ("1. Buy", "2. Leave it"))
    assert [block.text for block in post.blocks if block.style != "own"] == ["Trust me."]
