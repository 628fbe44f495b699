"""Commands that show and change settings, and check the machine."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from orchestrator.cli.arguments import Json, torpor_of
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import Piece, emit, hang, progress, say, table, warn_if
from orchestrator.home.paths import NAME

if TYPE_CHECKING:
    from orchestrator.actions.settings import Setting, SettingActions
    from orchestrator.doctor.findings import Finding


_GRADE_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}

commands = typer.Typer()
config_commands = typer.Typer(cls=Listing)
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


def _settings(context: typer.Context, name: str | None) -> "SettingActions":
    home = torpor_of(context)
    return home.settings if name is None else home.creature(name).settings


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
    settings = _settings(context, creature).all()
    if as_json:
        emit(settings)
    else:
        table(["SETTING", "VALUE", "FROM", "MEANING"], map(_row, settings))


def _row(setting: "Setting") -> list[Piece]:
    style = "" if setting.source == "default" else "bold"
    return [
        setting.key,
        (_value(setting), style),
        (setting.source, "dim"),
        (setting.description, "dim"),
    ]


def _value(setting: "Setting") -> str:
    if setting.key == "alerts.urls" and setting.value:  # They hold tokens; `get` shows them whole.
        return " ".join(f"{url.partition('://')[0][:12]}://…" for url in setting.value)
    return "-" if setting.value is None else json.dumps(setting.value, ensure_ascii=False)


@config_commands.command(cls=_NameFirst)
def get(context: typer.Context, key: Key, creature: Whose = None, as_json: Json = False) -> None:
    """Print one setting's value."""
    setting = _settings(context, creature).get(key)
    if as_json:
        emit(setting)
    else:
        say(setting.value if isinstance(setting.value, str) else json.dumps(setting.value))


@config_commands.command("set", cls=_NameFirst)
def set_(
    context: typer.Context,
    key: Key,
    value: Annotated[str, typer.Argument(help="The new value. For a list, separate with spaces.")],
    creature: Whose = None,
    as_json: Json = False,
) -> None:
    """Change one setting."""
    _show_change(context, _settings(context, creature).set(key, value), creature, as_json)


@config_commands.command(cls=_NameFirst)
def unset(context: typer.Context, key: Key, creature: Whose = None, as_json: Json = False) -> None:
    """Take one setting back to what it inherits."""
    _show_change(context, _settings(context, creature).unset(key), creature, as_json)


def _show_change(
    context: typer.Context, setting: "Setting", name: str | None, as_json: bool
) -> None:
    if as_json:
        emit(setting)
    else:
        say(f"{setting.key} is now {_value(setting)}, for {name or 'the home'}.")
    if setting.key.startswith("budget."):
        warn_if(torpor_of(context).budget_warning())


@commands.command()
def doctor(
    context: typer.Context,
    alert: Annotated[bool, typer.Option("--alert", help="Also send a test alert.")] = False,
    as_json: Json = False,
) -> None:
    """Check engine, image, mounts, key, model, price, disk and every creature.

    Costs nothing. Exits with 1 if a check fails.
    """

    def show_finding(finding: "Finding") -> None:
        if not as_json:
            grade = (f"{finding.grade:<9}", _GRADE_STYLES[finding.grade])
            hang([grade, f"{finding.check:<14}"], finding.text)

    findings = torpor_of(context).doctor(alert=alert, progress=progress, on_finding=show_finding)
    if as_json:
        emit(findings)
    has_failed = any(finding.grade == "failed" for finding in findings)
    raise typer.Exit(1 if has_failed else 0)
