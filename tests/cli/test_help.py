"""Help, version and completion."""

import tomllib

import typer

from orchestrator import bundled
from orchestrator.cli.help import TOPICS
from orchestrator.cli.main import app


def test_the_shell_completes_commands_and_names(world):
    for words, position, completion in [
        ("torpor dre", "1", "dreams"),
        ("torpor tell m", "2", "moth"),
    ]:
        asked = {"_TORPOR_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": position}
        assert world.cli(**asked).stdout.split() == [completion]


def test_the_version_is_the_packages(world):
    project = tomllib.loads((bundled.CHECKOUT / "pyproject.toml").read_text())["project"]
    assert world.cli("--version").stdout == f"torpor {project['version']}\n"


def test_help_lists_every_command_once_and_cuts_no_sentence_short(world):
    assert sorted(" ".join(TOPICS.values()).split()) == sorted(typer.main.get_command(app).commands)
    for words in (["--help"], ["memory", "--help"]):
        assert "..." not in world.cli(*words).stdout.partition("Options:")[2]
