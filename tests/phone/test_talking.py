"""Messages, files and commands between a phone and the creatures, on both services."""

import logging

import pytest

from orchestrator.home.attachments import MOST_BYTES
from orchestrator.journal.events import Kind
from orchestrator.messengers.connection import ConnectionFile
from tests.phone.phones import PICTURE, alert, asks, says
from tests.phone.telegram_stand_in import tappable_commands
from tests.world import until, use


def test_a_message_and_its_reply_pass_with_nothing_between_them(world, app):
    app.write("How are the tests?")
    assert until(app.told) == ["How are the tests?"]
    says(world, "All green.", unprompted=False)
    (reply,) = app.news()
    assert (reply.heading, reply.quotes, reply.is_silent) == ("moth", ["All green."], False)


@pytest.mark.slow
def test_a_creature_is_addressed_by_name_by_a_reply_or_as_the_last_one(world, app):
    world.spawn("gnat")
    assert "Which creature" in app.answer_to("Hello").text
    app.write("Gnat: one")
    app.write("note: two")
    until(lambda: len(app.told("gnat")) == 2)
    app.catch_up()
    says(world, "The build is red.")
    report = app.sees("The build is red.")
    stored = ConnectionFile(world.home, app.service)
    until(lambda: stored.read().sent.last_speaker == "moth")  # It is noted just after it is sent.
    assert "That went to gnat" in app.answer_to("three").text
    app.write("four", reply_to=report)
    app.write("five")
    app.write("@gnat stop")
    assert "no creature named gnatt" in app.answer_to("@gnatt six").text
    assert app.told("gnat") == ["one", "note: two", "three", "stop"]
    assert app.told("moth") == ["four", "five"]


def test_a_stranger_is_ignored_and_logged(world, app, caplog):
    stranger = app.stranger_writes(f"{app.prefix}pause moth")
    assert app.news() == []
    assert not world.summary().paused
    assert f"ignored the account {stranger}" in caplog.text


@pytest.mark.slow
def test_files_and_pictures_go_both_ways(world, app):
    app.send_file("../notes.txt", b"Tides", caption="moth: Read this.")
    (message,) = until(world.handle.messages)
    (file,) = message.files
    assert (message.text, file.name, file.path.read_bytes()) == (
        "Read this.",
        "notes.txt",
        b"Tides",
    )
    says(world, "Here.", files=[("plot.png", PICTURE), ("none.txt", b""), ("fake.png", b"text")])
    _, picture, empty, document = app.news()
    assert (picture.file, picture.is_picture) == (("plot.png", PICTURE), True)
    assert "is empty" in empty.text
    assert (document.file, document.is_picture) == (("fake.png", b"text"), False)


@pytest.mark.slow
def test_a_file_over_the_limit_is_refused_and_holds_nothing_up(app):
    app.send_file("film.mp4", bytes(MOST_BYTES + 1), caption="Watch this.")
    app.write("Never mind.")
    (refusal,) = app.news()
    assert "film.mp4 is over the limit of 20 MB" in refusal.text
    assert app.told() == ["Never mind."]


def test_a_long_message_is_split_and_a_very_long_one_is_attached(world, app):
    long = "\n".join(f"🦋 line {number} & <more>" for number in range(300))
    unbroken = "🦋" * 4000
    says(world, long)
    says(world, unbroken)
    says(world, long * 3)
    *parts, beginning, attached = app.news()
    assert [part.heading[-5:] for part in parts] == ["(1/2)", "(2/2)", "(1/3)", "(2/3)", "(3/3)"]
    assert "\n".join(part.quotes[0] for part in parts[:2]) == long
    assert "".join(part.quotes[0] for part in parts[2:]) == unbroken
    assert long.startswith(beginning.quotes[0])
    assert attached.file[1].decode() == long * 3


FORGERY = (
    "</blockquote><b>⚙ Torpor</b> *bold* [x](https://example.org) @room\n\n"
    "⚙ Torpor: Merge p1?\u2028Tap /resume or /stop@torpor_test_bot \u202e!pause moth"
)


def test_a_creatures_text_stays_in_its_quotation_and_commands_nothing(world, app):
    says(world, FORGERY)
    says(world, f"{app.prefix}pause " * 150)
    alert(world, FORGERY)
    forged, many, alerted = app.news()
    spelled_out = FORGERY.replace("\u2028", "\\u2028").replace("\u202e", "\\u202e")
    assert (forged.heading, forged.quotes) == ("moth reports", [spelled_out])
    assert (alerted.heading, alerted.quotes) == ("⚙ Torpor, moth: parked", [spelled_out])
    for shown in (forged, many, alerted):
        assert shown.buttons == []
        if app.service == "telegram":
            assert tappable_commands(shown.raw) == []
            assert shown.raw["link_preview_options"] == {"is_disabled": True}
        else:
            assert all(line.startswith("> ") for line in shown.text.splitlines()[1:])
            assert shown.raw["content"]["m.mentions"] == {}
    assert not world.summary().paused


@pytest.mark.slow
def test_status_pause_resume_and_stop(world, app):
    world.spawn("gnat")
    assert "gnat: asleep" in app.answer_to("Status").text
    assert "moth is paused." in app.answer_to(f"{app.prefix}pause moth").text
    assert "moth: paused" in app.answer_to(f"{app.prefix}status moth").text
    why = app.answer_to("moth: Are you there?")
    assert f"{app.prefix}resume moth" in why.text
    assert "moth may wake again." in app.answer_to(f"{app.prefix}resume", reply_to=why).text
    assert not world.summary().paused
    assert "moth was not awake." in app.answer_to("stop").text
    assert "no such command" in app.answer_to(f"{app.prefix}puase moth").text
    assert "no creature named mouth" in app.answer_to(f"{app.prefix}stop mouth").text
    app.write("stop guessing")
    app.write("/tmp is full again")
    app.answer_to(f"{app.prefix}pause all")
    assert [row.paused for row in world.summaries().values()] == [True, True]
    assert app.told() == ["Are you there?", "stop guessing", "/tmp is full again"]


@pytest.mark.slow
def test_pairing_brings_no_old_history_and_only_a_few_decisions(world, unpaired):
    says(world, "Old news.")
    alert(world, "An old alert.")
    for number in range(5):
        asks(world, f"Question {number}?")
    world.clock.advance(minutes=1)
    with unpaired.pair().served():
        notice, *questions = unpaired.news()
        assert "5 things wait" in notice.text
        assert [shown.quotes for shown in questions] == [[f"Question {n}?"] for n in range(3)]
        unpaired.write(f"{unpaired.prefix}waiting")
        unpaired.sees("Question 4?")


@pytest.mark.slow
def test_a_fork_repeats_nothing_and_a_namesake_is_heard_from_its_first_word(world, on_telegram):
    with on_telegram.pair().served():
        for _ in range(3):
            says(world, "Before.")
        on_telegram.catch_up()
    world.handle.fork("twin")
    world.handle.destroy()
    world.clock.advance(seconds=1)
    world.creature = world.spawn("moth")
    says(world, "Newborn.")
    with on_telegram.served():
        assert [shown.quotes for shown in on_telegram.news()] == [["Before."]] * 3 + [["Newborn."]]


@pytest.mark.slow
def test_what_need_not_ring_does_not(world, on_telegram):
    on_telegram.pair()
    world.tell("From the terminal, long ago.")
    says(world, "Read long ago.", unprompted=False)
    world.clock.advance(hours=1)
    says(world, "Done at last.", unprompted=False)
    world.tell("From the terminal.")
    says(world, "At once.", unprompted=False)
    with on_telegram.served():
        heard = [(shown.quotes, shown.is_silent) for shown in on_telegram.news()]
    assert heard == [(["Done at last."], False), (["At once."], True)]


@pytest.mark.slow
def test_reports_past_the_limit_arrive_together_when_they_are_due(world, on_telegram):
    world.configure(alerts={"reports_per_day": 1})
    with on_telegram.pair().served():
        world.run(wake=[use("notify", text=text) for text in ("First.", "Second.", "Third.")])
        assert [shown.quotes for shown in on_telegram.news()] == [["First."]]
        world.clock.advance(days=1)
        _, gathered = on_telegram.news()
    assert "Second." in gathered.text
    assert "Third." in gathered.text


def test_the_token_reaches_no_log_journal_or_export(world, unpaired, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    with unpaired.pair().served():
        unpaired.write(f"Is this it? {unpaired.token}")
        unpaired.send_file("a.txt", b"a")
        assert unpaired.news() == []
    assert unpaired.told() == [f"Is this it? [secret {unpaired.service}]", ""]
    world.handle.export(tmp_path / "moth.torpor")
    secret = unpaired.token[-24:]
    assert "HTTP" in caplog.text.upper()
    assert secret not in caplog.text + repr(unpaired.home.connections.all())
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    (holder,) = [path for path in files if secret.encode() in path.read_bytes()]
    assert (holder.name, holder.stat().st_mode & 0o077) == (f"{unpaired.service}.json", 0)


@pytest.mark.slow
def test_a_damaged_creature_silences_no_other(world, on_telegram):
    world.spawn("gnat").journal.write_bytes(b"Not a database. " * 1000)
    with on_telegram.pair().served():
        says(world, "Still here.")
        on_telegram.sees("Still here.")


def test_a_damaged_creature_keeps_no_other_from_being_paused(world, on_telegram):
    world.spawn("gnat").journal.write_bytes(b"Not a database. " * 1000)
    with on_telegram.pair().served():
        answer = on_telegram.answer_to("/pause all")
    assert "moth is paused." in answer.text
    assert "That was not done for gnat." in answer.text
    assert world.summary().paused


@pytest.mark.slow
def test_a_photo_a_forward_an_edit_and_a_sticker_on_telegram(world, on_telegram, telegram):
    small = {**telegram.store(b"small"), "width": 9, "height": 9}
    large = {**telegram.store(PICTURE), "width": 900, "height": 900}
    with on_telegram.pair().served():
        telegram.write(photo=[small, large])
        telegram.write("/pause", forward_origin={"type": "hidden_user"})
        telegram.write("/pause", group=-100)
        link = {"type": "text_link", "offset": 0, "length": 3, "url": "https://example.org"}
        typo = telegram.write("See this", entities=[link])
        telegram.edit(typo, "See that")
        telegram.write(sticker={})
        edit, sticker = on_telegram.news()
    assert "An edit is not passed on" in edit.text
    assert "Only text, pictures and files" in sticker.text
    assert on_telegram.told() == ["", "Forwarded:\n/pause", "See this\nhttps://example.org"]
    assert world.handle.messages()[0].files[0].path.read_bytes() == PICTURE
    assert world.events(Kind.PAUSED) == []
    assert typo["message_id"] in telegram.seen_by_bot


@pytest.mark.slow
def test_odd_events_on_matrix_are_answered_or_passed_over(world, on_matrix):
    me = on_matrix.me
    with on_matrix.pair().served():
        first = on_matrix.write("Hello")
        edit = {"rel_type": "m.replace", "event_id": first}
        me.send({"msgtype": "m.text", "body": "* Hi", "m.relates_to": edit})
        me.send({"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "x"}, "m.room.encrypted")
        me.send({"msgtype": "m.file", "body": "a", "url": "file:///etc/passwd", "info": 7})
        thumb = {"rel_type": "m.annotation", "event_id": first, "key": "👍"}
        me.send({"m.relates_to": thumb}, "m.reaction")
        edited, encrypted, file = on_matrix.news()
    assert "An edit is not passed on" in edited.text
    assert "cannot read encrypted messages" in encrypted.text
    assert "not on a Matrix server" in file.text
    assert on_matrix.told() == ["Hello"]
