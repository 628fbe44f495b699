"""Changing settings with the `config` command."""

import pytest


def test_config_sets_what_people_type_and_keeps_their_comments(world):
    world.home.settings.write_text("# mine\n[budget]\ndaily_usd = 3  # for now\n")
    typed = {
        "budget.daily_usd": ("$7.50", 7.5),
        "memory.lock_purpose": ("True", True),
        "schedule.cron": ("0 8 * * *", "0 8 * * *"),
        "alerts.urls": ("json://127.0.0.1/secret", ["json://127.0.0.1/secret"]),
        "models.llama3.2.input": ("0", 0),
    }
    for key, (text, value) in typed.items():
        assert world.json("config", "set", key, text)["value"] == value
    assert "# mine" in world.home.settings.read_text()
    assert "7.5  # for now" in world.home.settings.read_text()
    assert "/secret" not in world.cli("config").stdout
    world.cli("config", "set", "budget.daily_usd", "1", "-c", "moth")
    listed = {s["key"]: (s["value"], s["source"]) for s in world.json("config", "-c", "moth")}
    assert listed["budget.daily_usd"] == (1, "creature")
    assert listed['models."llama3.2".input'] == (0, "home")
    assert listed["wake.sleep_at"] == (80, "default")
    assert world.json("config", "unset", "budget.daily_usd", "-c", "moth")["value"] == 7.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["budget.daly_usd", "1"], "Did you mean budget.daily_usd?"),
        (["wake.sleep_at", "many"], "valid integer"),
        (["schedule.cron", "at eight"], "cron line"),
        (["budget.home_daily_usd", "99", "-c", "moth"], "for the whole home"),
    ],
)
def test_config_refuses_a_bad_setting_and_changes_nothing(world, arguments, cause):
    before = world.home.settings.read_text(), world.creature.settings.read_text()
    assert cause in world.cli("config", "set", *arguments, status=1).stderr
    assert (world.home.settings.read_text(), world.creature.settings.read_text()) == before
