"""`torpor connect`, and pairing."""

import json
import shutil
from pathlib import Path

import pytest

from orchestrator.doctor.phones import check_phones
from orchestrator.messengers import pairing
from orchestrator.messengers.connection import ConnectionFile
from tests.phone.phones import says
from tests.phone.synapse import PASSWORD
from tests.phone.telegram_stand_in import OPERATOR, STRANGER, TOKEN
from tests.world import one_line, until
from torpor import Torpor, TorporError


@pytest.mark.slow
def test_the_command_pairs_without_an_orchestrator_and_lists_and_removes(world, telegram):
    process = world.start("connect", "telegram", "--api", telegram.url, "--json")
    process.stdin.write(f"{TOKEN}\r\n")
    process.stdin.close()
    (begun,) = until(Torpor(world.home.root).connections.all)
    telegram.write(f"/start {begun.code}")
    output, errors = process.communicate()
    assert f"https://t.me/torpor_test_bot?start={begun.code}" in errors
    assert (json.loads(output)["state"], json.loads(output)["operator"]) == ("paired", "4242")
    assert "status" in telegram.menu
    listed = world.cli("connect").stdout
    assert "Paired since" in listed
    assert TOKEN not in output + errors + listed
    world.cli("connect", "remove", "telegram")
    assert not (world.home.root / "telegram.json").exists()


def test_only_the_code_pairs_and_only_what_follows_it_counts(on_telegram, telegram):
    telegram.write("Sent to the bot last week.")
    code = on_telegram.connect().code
    telegram.write("ABCDE-FGHJK", sender=STRANGER)
    telegram.write(code, sender=STRANGER, group=-100)
    telegram.write(f" {code.lower().replace('-', ' ')} ")
    telegram.write(code, sender=STRANGER)
    telegram.write("Hello")
    assert on_telegram.home.connections.wait_until_paired("telegram").operator == str(OPERATOR)
    with on_telegram.served():
        assert on_telegram.news() == []
    assert on_telegram.told() == ["Hello"]
    assert {message["chat"]["id"] for message in telegram.sent} == {OPERATOR}


@pytest.mark.slow
def test_a_code_expires(world, on_telegram, telegram):
    begun = on_telegram.connect()
    world.clock.advance(minutes=pairing.CODE_MINUTES)
    telegram.write(begun.code)
    with pytest.raises(TorporError, match="The code has expired"):
        on_telegram.home.connections.wait_until_paired("telegram")
    (listed,) = on_telegram.home.connections.all()
    assert (listed.state, listed.code) == ("expired", None)
    assert on_telegram.connect().code != begun.code


@pytest.mark.slow
def test_a_running_orchestrator_follows_a_connection_as_it_comes_and_goes(world, on_telegram):
    with on_telegram.served():
        on_telegram.pair().write("Hello")
        until(on_telegram.told)
        on_telegram.home.connections.remove("telegram")
        on_telegram.write("Too late")
        says(world, "Unheard")
        world.clock.advance(seconds=1)
        on_telegram.pair().catch_up()
    assert on_telegram.told() == ["Hello"]
    assert not any("Unheard" in shown.text for shown in on_telegram.inbox())


@pytest.mark.parametrize(
    ("token", "api", "cause"),
    [
        (" ", None, "No token"),
        (f"bot {TOKEN}", None, "not a Telegram bot's token"),
        (TOKEN + "x", None, "401: Unauthorized"),
        (TOKEN, f"http://127.0.0.1:1/bot{TOKEN}", "--api must be"),
        (TOKEN, "http://127.0.0.1:99999", "--api must be"),
    ],
)
def test_bad_input_is_refused_without_repeating_the_token(tmp_path, telegram, token, api, cause):
    connections = Torpor(tmp_path).connections
    with pytest.raises(TorporError, match=cause) as refused:
        connections.telegram(token, api=api or telegram.url)
    assert TOKEN[-20:] not in str(refused.value)
    assert connections.all() == []


@pytest.mark.slow
def test_a_server_that_is_no_bot_api_or_is_gone_is_named(tmp_path, serve):
    server = serve(lambda seen: "<html>")
    connections = Torpor(tmp_path).connections
    with pytest.raises(TorporError, match="does not answer as Telegram does"):
        connections.telegram(TOKEN, api=server.url)
    server.answer = lambda seen: "{}"
    with pytest.raises(TorporError, match="does not answer as Telegram does"):
        connections.telegram(TOKEN, api=server.url)
    with pytest.raises(TorporError, match="does not answer as Matrix does"):
        connections.matrix(TOKEN, api=server.url, user="@you:localhost")
    server.__exit__()
    with pytest.raises(TorporError, match=f"Cannot reach Telegram at {server.url}: "):
        connections.telegram(TOKEN, api=server.url)


@pytest.mark.slow
def test_a_bot_that_is_in_other_use_or_a_second_bot_is_refused(on_telegram, telegram):
    telegram.webhook = "https://example.org/hook"
    with pytest.raises(TorporError, match="has a webhook"):
        on_telegram.connect()
    telegram.webhook = ""
    on_telegram.pair()
    telegram.token = "1" + TOKEN
    with pytest.raises(TorporError, match="torpor connect remove telegram"):
        on_telegram.home.connections.telegram(telegram.token)


@pytest.mark.slow
def test_the_doctor_tests_a_connection_and_names_a_damaged_one(world, on_telegram):
    on_telegram.pair()
    assert [finding.grade for finding in check_phones(world.home, test=True)] == ["ok"]
    assert "Alerts reach you." in on_telegram.inbox()[-1].text
    (world.home.root / "telegram.json").write_text(f'{{"format": 1, "token": "{TOKEN}"}}')
    (finding,) = check_phones(world.home, test=False)
    assert "is damaged. Run `torpor connect remove telegram`" in finding.text
    assert TOKEN not in finding.text
    on_telegram.home.connections.remove("telegram")
    assert on_telegram.home.connections.all() == []


def test_a_connection_of_the_first_format_opens(tmp_path):
    shutil.copy(
        Path(__file__).parents[1] / "fixtures/connection-1.json", tmp_path / "telegram.json"
    )
    home = Torpor(tmp_path)
    assert home.connections.all()[0].state == "paired"
    stored = ConnectionFile(home.paths, "telegram").read()
    assert stored.received.talking_to == "moth"
    assert stored.sent.places["moth"].event > 0


@pytest.mark.slow
def test_matrix_logs_in_invites_once_and_logs_out(world, on_matrix):
    bot = on_matrix.bot
    me = on_matrix.me
    command = ["connect", "matrix", "--api", on_matrix.url, "--login", bot.name, "--no-wait"]
    one_line(world.cli(*command, "--user", me.id, stdin="wrong", status=1), "Invalid username")
    one_line(world.cli(*command, "--user", bot.id, stdin=PASSWORD, status=1), "your own account")
    one_line(world.cli(*command, "--user", "me", stdin=PASSWORD, status=1), "@you:example.org")
    world.cli(*command, "--user", me.id, stdin=PASSWORD)
    begun = json.loads(world.cli(*command, "--user", me.id, "--json", stdin=PASSWORD).stdout)
    me.accept_invitation()
    encrypting = {"algorithm": "m.megolm.v1.aes-sha2"}
    path = "/_matrix/client/v3" + me.in_room("/state/m.room.encryption")
    assert me.client.put(path, json=encrypting).status_code == 403
    on_matrix.stranger_writes(begun["code"])
    on_matrix.write(begun["code"])
    assert on_matrix.home.connections.wait_until_paired("matrix").operator == me.id
    assert PASSWORD not in (world.home.root / "matrix.json").read_text()
    world.cli("connect", "remove", "matrix")
    assert bot.call("GET", "/joined_rooms")["joined_rooms"] == []
    assert len(bot.call("GET", "/devices")["devices"]) == 1
