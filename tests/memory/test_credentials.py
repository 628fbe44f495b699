"""One filter keeps credentials out of memory, quotes, imports and exports."""

import pytest

from orchestrator.model.fake.script import use
from orchestrator.redaction.credential_shapes import MARK, redact
from tests.world import bash, cite, nap, observe, rulings

PASSWORD = "Tide!4471"


@pytest.mark.parametrize(
    "line",
    [
        "- 港口系统 密码\uff1a{}",
        "- Пароль: {}",
        "- Passwort: {}",
        "- password\uff1a{}",
        "- password: {}",
        "mot de passe : {}",
        "密码是{}请登录",
        "Log in with password {}, then look.",
    ],
)
def test_a_password_is_found_by_its_label_in_any_of_these_languages(line):
    assert redact(line.format(PASSWORD)) == line.format(MARK)


def test_a_token_is_found_where_no_space_stands_before_it():
    assert redact("请用ghp_" + "a" * 36 + "登录") == f"请用{MARK}登录"


@pytest.mark.parametrize(
    "text",
    [
        "FATAL: password authentication failed for user ann",
        "/etc/passwd: Permission denied",
        "test_password: FAILED",
        "test_token::test_expiry_24h PASSED",
        "password = request.form['password']",
        "the password sha256 hash",
        "密码\uff1a请问管理员",
    ],
)
def test_output_and_code_that_only_speak_of_passwords_can_be_quoted(text):
    assert redact(text) == text


@pytest.mark.slow
def test_a_password_in_a_message_reaches_neither_memory_nor_git_nor_an_export(world, tmp_path):
    text = f"Use the harbour system. Passwort: {PASSWORD}"
    told = world.cli("tell", "moth", text)
    assert "torpor secret set moth" in told.stderr
    assert PASSWORD not in told.stdout + told.stderr
    message = world.events()[-1].label
    world.run(
        wake=[
            [bash(f"true '{PASSWORD}'"), use("diary", text=f"I got in with {PASSWORD}")],
            nap(3600, summary=f"{PASSWORD} works."),
        ],
        dream=[
            [
                bash(f"echo '{PASSWORD}'"),
                observe("Use the harbour system", cite(message, text)),
                observe(f"It opens with {PASSWORD}", cite(message, PASSWORD)),
            ],
            use("finish_dream", reflection=f"Told {PASSWORD}.", briefing=f"Use {PASSWORD}."),
        ],
        referee=[rulings(True, True)],
    )
    assert world.texts() == [f"It opens with {MARK}"]
    assert "looks like a credential" in world.dreams()[0].refused[0].reason
    assert PASSWORD not in world.git("log", "--all", "--patch")

    archive = tmp_path / "moth.torpor"
    world.cli("export", "moth", str(archive))
    world.cli("import", str(archive), "--name", "copy", "--yes")
    assert PASSWORD in world.cli("logs", "moth", "--json").stdout
    copied = world.cli("logs", "copy", "--json").stdout
    assert "Use the harbour system." in copied
    assert PASSWORD not in copied
