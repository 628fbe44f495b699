"""Nothing is lost or taken twice, whatever happens to the process or the service."""

import itertools
import json
import signal
import time
from contextlib import closing, suppress
from types import SimpleNamespace

import httpx2
import pytest

from orchestrator.journal.events import Kind
from orchestrator.messengers import connection, matrix
from orchestrator.messengers.bots import open_messenger
from orchestrator.messengers.connection import ConnectionFile
from orchestrator.messengers.protocol import Unavailable
from orchestrator.messengers.telegram import Telegram
from orchestrator.phone import receiver
from orchestrator.phone.link import Link
from orchestrator.phone.receiver import Receiver
from orchestrator.phone.sender import REPEAT, Sender
from tests.phone.phones import asks, says
from tests.phone.telegram_stand_in import DROP_ANSWER, DROP_REQUEST, TOKEN, QuietServer, Refusal
from tests.servers import Handler
from tests.world import bash, until, use


class Killed(BaseException):
    """No handler catches it, so nothing more is stored."""


def link_of(phone):
    file = ConnectionFile(phone.home.paths, phone.service)
    stored = file.read()
    return Link(phone.home, file, stored.id, open_messenger(phone.service, stored))


def one_round(phone):
    """Does what a newly started orchestrator would, in this thread."""
    link = link_of(phone)
    with closing(link.messenger):
        listener = Receiver(link)
        listener.receive()
        Sender(link).send_all()
        listener.receive()


def unmarked(phone):
    """Gives the quotes that arrived, without the repeats that say that they are."""
    heard = []
    for shown in phone.inbox():
        is_repeat = REPEAT in shown.heading and heard[-1:] == shown.quotes[:1]
        heard += [] if is_repeat else shown.quotes[:1]
    return heard


@pytest.mark.slow
def test_a_death_before_or_after_each_write_loses_and_doubles_nothing(world, unpaired, monkeypatch):
    phone = unpaired.pair()
    monkeypatch.setattr(receiver, "POLL_SECONDS", 0)
    write_file = connection.write_file
    life = SimpleNamespace(steps=-1)

    def step():
        life.steps -= 1
        if life.steps == 0:
            raise Killed

    def mortal_write(*arguments):
        step()
        write_file(*arguments)
        step()

    monkeypatch.setattr(connection, "write_file", mortal_write)
    for number in itertools.count(1):
        asks(world, f"Question {number}?")
        one_round(phone)
        phone.write(f"Answer {number}", reply_to=phone.sees(f"Question {number}?"))
        phone.write(f"Message {number}")
        says(world, f"Report {number}")
        life.steps = number
        with suppress(Killed):
            one_round(phone)
        has_survived = life.steps > 0
        life.steps = -1
        one_round(phone)
        if has_survived:
            break

    rounds = range(1, number + 1)
    assert number > 10
    assert phone.told() == [f"{what} {n}" for n in rounds for what in ("Answer", "Message")]
    heard = unmarked(phone)
    assert heard == [text for n in rounds for text in (f"Question {n}?", f"Report {n}")]
    assert any(REPEAT in shown.text for shown in phone.inbox()) == (phone.service == "telegram")


@pytest.mark.slow
def test_a_real_orchestrator_is_killed_again_and_again(world, unpaired):
    phone = unpaired.pair()
    world.handle.pause()
    texts = [f"Message {number}" for number in range(12)]
    for text in texts:
        phone.write(text)
        says(world, f"Report of {text}")

    def reports():
        return [text for text in unmarked(phone) if text.startswith("Report")]

    for enough in (lambda: len(phone.told()) > 1, lambda: len(phone.told()) > 6, reports):
        process = world.start("up", "--no-web")
        until(enough, 120)
        process.send_signal(signal.SIGKILL)
        process.wait()
    world.start("up", "--no-web")
    until(lambda: len(reports()) >= len(texts), 120)
    phone.catch_up()
    assert phone.told() == texts
    assert sorted(reports()) == sorted(f"Report of {text}" for text in texts)


@pytest.mark.slow
def test_a_wake_is_started_answered_and_stopped_through_the_orchestrator(world, unpaired):
    question = use("ask", question="Which branch?")
    world.script(wake=[use("reply", text="Starting."), question, bash("sleep 600", timeout=900)])
    world.handle.pause()
    process = world.start("up", "--no-web")
    unpaired.write(unpaired.connect().code)
    unpaired.sees("Paired.")
    unpaired.write("Run the slow job.")
    unpaired.write("resume")
    unpaired.sees("Starting.")
    unpaired.sees("Which branch?")
    unpaired.write("stop")
    unpaired.sees("moth has stopped.")
    assert len(world.events(Kind.STOPPED)) == 1
    world.cli("down")
    assert unpaired.token not in "".join(process.communicate())


def test_telegrams_failures_lose_and_double_nothing(world, on_telegram, telegram, caplog):
    on_telegram.pair()
    conflict = Refusal(409, "Conflict: terminated by other getUpdates request")
    gateway = Refusal(502, f"Bad Gateway for /bot{TOKEN}/")
    telegram.faults["getUpdates"] += [DROP_ANSWER, conflict, None, DROP_REQUEST, gateway]
    telegram.faults["download"] += [DROP_ANSWER, gateway]
    too_fast = Refusal(429, "Too Many Requests: retry after 1", retry_after=1)
    telegram.faults["sendMessage"] += [too_fast, None, DROP_ANSWER]
    on_telegram.write("One")
    on_telegram.send_file("a.txt", b"a", caption="Two")
    on_telegram.write("Three")
    for text in "ABC":
        says(world, text)
    telegram.calls.clear()
    with on_telegram.served():
        until(lambda: len(on_telegram.inbox()) == 5)
        heard = [(shown.quotes[0], REPEAT in shown.heading) for shown in on_telegram.news()]
    assert on_telegram.told() == ["One", "Two", "Three"]
    assert heard == [("A", False), ("B", False), ("B", True), ("C", False)]
    refused, retried, *_ = [at for method, at in telegram.calls if method == "sendMessage"]
    assert retried - refused >= 1
    assert "Bad Gateway" in caplog.text
    assert TOKEN[-20:] not in caplog.text
    assert "telegram" not in world.alerts()


@pytest.mark.slow
def test_a_lasting_conflict_raises_one_alert_and_clears(world, on_telegram, telegram):
    on_telegram.pair()
    telegram.webhook = "https://example.org/hook"
    with on_telegram.served():
        assert until(world.alerts) == ["telegram"]
        assert "Another program uses this bot" in on_telegram.home.connections.all()[0].trouble
        telegram.webhook = ""
        assert on_telegram.news() == []
        assert on_telegram.home.connections.all()[0].trouble == ""


@pytest.mark.slow
def test_a_new_token_mends_a_revoked_one_and_keeps_the_pairing(world, on_telegram, telegram):
    on_telegram.pair()
    telegram.token = TOKEN + "new"
    says(world, "Meanwhile.")
    with on_telegram.served():
        until(world.alerts)
        assert "torpor connect telegram" in on_telegram.home.alerts()[0].text
        assert on_telegram.home.connections.telegram(telegram.token).state == "paired"
        assert [shown.quotes for shown in on_telegram.news()] == [["Meanwhile."]]


@pytest.mark.slow
def test_what_telegram_never_takes_or_gives_holds_nothing_up(world, on_telegram, telegram):
    on_telegram.pair()
    telegram.faults["sendMessage"].append(Refusal(400, "Bad Request: never"))
    telegram.faults["sendDocument"].append(Refusal(413, "Request Entity Too Large"))
    says(world, "Refused.")
    says(world, "Taken.", files=[("large.bin", b"1"), ("small.bin", b"2")])
    with on_telegram.served():
        on_telegram.sees("too large")
        telegram.faults["getFile"] += [Refusal(500, "Internal Server Error")] * 5
        on_telegram.send_file("a.txt", b"a")
        on_telegram.write("After it.")
        refused, taken, small, large, failed = on_telegram.news()
    assert "torpor messages moth" in refused.text
    assert "torpor messages moth" in large.text
    assert (taken.quotes, small.file[0]) == (["Taken."], "small.bin")
    assert "That was not done." in failed.text
    assert on_telegram.told() == ["After it."]


@pytest.mark.slow
def test_update_ids_that_start_anew_lower_are_not_thrown_away(on_telegram, telegram, monkeypatch):
    monkeypatch.setattr(receiver, "POLL_SECONDS", 0)
    link = link_of(on_telegram.pair())
    listener = Receiver(link)
    for text, first_id in (("Before", 900_000), ("After a quiet week", 17)):
        telegram.next_update = first_id
        on_telegram.write(text)
        listener.receive()
        listener.receive()
    link.messenger.close()
    assert on_telegram.told() == ["Before", "After a quiet week"]
    assert telegram.updates == []


@pytest.mark.slow
def test_no_socket_is_closed_under_a_poll(on_telegram, telegram, monkeypatch):
    closed = []
    on_telegram.pair()
    monkeypatch.setattr(Telegram, "close", lambda self: closed.append(self._api.close()))
    monkeypatch.setattr(receiver, "POLL_SECONDS", 55)
    telegram.calls.clear()
    with on_telegram.served():
        until(lambda: len(telegram.calls) == 2)  # The first brings the code again.
    assert closed == []
    on_telegram.write("It ends the poll.")
    until(lambda: closed)
    assert on_telegram.told() == []
    assert len(telegram.updates) == 1


@pytest.mark.slow
def test_a_backlog_keeps_to_telegrams_pace(world, on_telegram, telegram, monkeypatch):
    monkeypatch.setattr(Telegram, "seconds_per_message", 0.1)
    link = link_of(on_telegram.pair())
    for number in range(6):
        says(world, str(number))
    start = time.monotonic()
    with closing(link.messenger):
        Sender(link).send_all()
    assert len(on_telegram.inbox()) == 7
    assert time.monotonic() - start >= 0.5


@pytest.mark.slow
def test_a_gap_of_several_pages_in_a_sync_is_filled_in_order(on_matrix, monkeypatch):
    monkeypatch.setattr(matrix, "GAP_PAGE", 4)
    on_matrix.pair()
    texts = [f"Message {number}" for number in range(30)]
    for text in texts:
        on_matrix.write(text)
    with on_matrix.served():
        until(lambda: len(on_matrix.told()) >= len(texts), 200)
    assert on_matrix.told() == texts


@pytest.mark.slow
def test_a_lost_answer_or_a_429_from_matrix_doubles_nothing(world, on_matrix, monkeypatch):
    monkeypatch.setattr(receiver, "POLL_SECONDS", 0)
    faults = {"GET": [], "PUT": [], "POST": []}

    def relay(seen):
        fault = faults[seen.method].pop(0) if faults[seen.method] else None
        if fault == 429:
            return 429, json.dumps({"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": 2500}), {}
        url = on_matrix.url + seen.path
        answer = httpx2.request(
            seen.method, url, content=seen.body, headers=dict(seen.headers), trust_env=False
        )
        if fault == DROP_ANSWER:
            raise ConnectionAbortedError
        return answer.status_code, answer.content, {}

    with QuietServer(relay) as proxy:
        monkeypatch.setattr(Handler, "do_PUT", Handler.do_GET, raising=False)
        on_matrix.api = proxy.url
        on_matrix.pair().write("Once.")
        says(world, "Also once.")
        faults.update(GET=[DROP_ANSWER], PUT=[DROP_ANSWER, 429])
        waits = []
        for _ in range(4):
            try:
                one_round(on_matrix)
            except Unavailable as error:
                waits.append(error.wait)
    assert waits == [0, 0, 2.5]
    assert on_matrix.told() == ["Once."]
    assert [shown.quotes for shown in on_matrix.inbox()[1:]] == [["Also once."]]
