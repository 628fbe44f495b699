"""Commands that show and change settings, and check the machine."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from orchestrator.cli.arguments import Json, home_of, open_records
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import emit, hang, progress, say, table, warn
from orchestrator.home.paths import NAME, CreaturePaths

if TYPE_CHECKING:
    from orchestrator.settings.edit import Setting

commands = typer.Typer()
config_commands = typer.Typer(
    cls=Listing,
)
commands.add_typer(config_commands, name="config")
Key = Annotated[str, typer.Argument(help="A setting, such as budget.daily_usd.")]
Whose = Annotated[
    str | None,
    typer.Option("--creature", "-c", metavar="NAME", help="This creature's, not the home's."),
]


class _NameFirst(TyperCommand):
    """Also takes the creature as the first argument, where every other command has it."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [word for word in args if not word.startswith("-")]
        is_named = any(word.startswith(("-c", "--creature")) for word in args)
        is_one_more = len(words) == 1 + sum(parameter.required for parameter in self.params)
        if is_one_more and not is_named and NAME.fullmatch(args[0]):
            args = ["--creature", *args]
        return super().parse_args(ctx, args)


def _creature(context: typer.Context, name: str | None) -> CreaturePaths | None:
    return None if name is None else home_of(context).creature(name)


@config_commands.callback(invoke_without_command=True)
def config(context: typer.Context, creature: Whose = None, as_json: Json = False) -> None:
    """Show and change settings. Alone, it shows them all.

    For one creature, name it first: torpor config set moth budget.daily_usd 2
    """
    if context.invoked_subcommand is None:
        show(context, creature, as_json)
    elif creature is not None:
        raise typer.BadParameter(
            f"put it after `{context.invoked_subcommand}`.", param_hint="--creature"
        )


@config_commands.command(cls=_NameFirst)
def show(context: typer.Context, creature: Whose = None, as_json: Json = False) -> None:
    """Show every setting, and where its value comes from."""
    from orchestrator.settings.edit import all_settings

    settings = list(all_settings(home_of(context), _creature(context, creature)))
    if as_json:
        return emit(settings)
    return table(
        ["SETTING", "VALUE", "FROM", "MEANING"],
        (
            [
                s.key,
                (_value(s), "bold" * (s.source != "default")),
                (s.source, "dim"),
                (s.description, "dim"),
            ]
            for s in settings
        ),
    )


def _value(setting: "Setting") -> str:
    if setting.key == "alerts.urls" and setting.value:  # They hold tokens; `get` shows them whole.
        return " ".join(f"{url.partition('://')[0][:12]}://…" for url in setting.value)
    return "-" if setting.value is None else json.dumps(setting.value, ensure_ascii=False)


@config_commands.command(cls=_NameFirst)
def get(context: typer.Context, key: Key, creature: Whose = None, as_json: Json = False) -> None:
    """Print one setting's value."""
    from orchestrator.settings.edit import find_setting

    setting = find_setting(home_of(context), _creature(context, creature), key)
    if as_json:
        return emit(setting)
    return say(setting.value if isinstance(setting.value, str) else json.dumps(setting.value))


@config_commands.command("set", cls=_NameFirst)
def set_(
    context: typer.Context,
    key: Key,
    value: Annotated[str, typer.Argument(help="The new value. For a list, separate with spaces.")],
    creature: Whose = None,
    as_json: Json = False,
) -> None:
    """Change one setting."""
    _change(context, key, value, creature, as_json)


@config_commands.command(cls=_NameFirst)
def unset(context: typer.Context, key: Key, creature: Whose = None, as_json: Json = False) -> None:
    """Take one setting back to what it inherits."""
    _change(context, key, None, creature, as_json)


def _change(
    context: typer.Context, key: str, value: str | None, name: str | None, as_json: bool
) -> None:
    from orchestrator.schedule.plan import replan
    from orchestrator.settings.edit import change_setting, find_setting
    from orchestrator.views.spending import overcommitment

    home, creature = home_of(context), _creature(context, name)
    change_setting(home, creature, key, value)
    if name:
        with open_records(context, name) as records:
            replan(records)
    setting = find_setting(home, creature, key)
    if as_json:
        emit(setting)
    else:
        say(f"{setting.key} is now {_value(setting)}, for {name or 'the home'}.")
    if key.startswith("budget.") and (warning := overcommitment(home)):
        warn(warning)


@commands.command()
def doctor(
    context: typer.Context,
    alert: Annotated[bool, typer.Option("--alert", help="Also send a test alert.")] = False,
    as_json: Json = False,
) -> None:
    """Check engine, image, mounts, key, model, price and disk.

    Costs nothing. Exits with 1 if a check fails.
    """
    from orchestrator.doctor import examine

    styles, findings = {"ok": "green", "warning": "yellow", "failed": "bold red"}, []
    for finding in examine(home_of(context), progress, alert):
        findings.append(finding)
        if not as_json:
            hang(
                [(f"{finding.grade:<9}", styles[finding.grade]), f"{finding.check:<14}"],
                finding.text,
            )
    if as_json:
        emit(findings)
    raise typer.Exit(any(finding.grade == "failed" for finding in findings))
