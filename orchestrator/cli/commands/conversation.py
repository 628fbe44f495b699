"""Commands that talk with a creature, and that steer it."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import Json, Last, Name, creature_of, torpor_of
from orchestrator.cli.terminal import complain, emit, near, progress, say, warn_if
from orchestrator.cli.typed_input import TakesFreeText, read_standard_input
from orchestrator.errors import TorporError
from orchestrator.text import decode

if TYPE_CHECKING:
    from orchestrator.actions.chat import Answer, Chat
    from orchestrator.actions.creature import Creature
    from orchestrator.journal.events import Event

commands = typer.Typer()


def _typed_text(words: list[str] | None) -> str:
    if words == ["-"]:
        return decode(read_standard_input("Save it, and use `tell --file`."))
    return " ".join(words or [])


@commands.command(cls=TakesFreeText)
def tell(
    context: typer.Context,
    name: Name,
    text: Annotated[
        list[str] | None, typer.Argument(help="The message, or - to read it from standard input.")
    ] = None,
    as_json: Json = False,
    files: Annotated[
        list[str] | None,
        typer.Option("--file", metavar="FILE", help="Send a file or a picture too. Repeatable."),
    ] = None,
    answers: Annotated[
        str | None, typer.Option("--answer", metavar="ID", help="The question that this answers.")
    ] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for the answer, and print it.")
    ] = False,
) -> None:
    """Send a creature a message.

    It rouses a sleeper. With --wait and no orchestrator, the creature runs here.
    """
    from orchestrator.journal.told_credentials import credential_warning

    creature = torpor_of(context).creature(name)
    words = _typed_text(text)

    def send() -> "Event":
        message = creature.tell(words, files=files or (), answers=answers)
        warn_if(credential_warning(name, message.text))
        return message

    if not wait:
        _show_receipt(creature, send(), as_json)
        return
    with creature.chat(lingers=False, progress=progress) as chat:
        message = send()
        answer = _wait(chat)
        _show_answer(message, answer, as_json)
    if answer.failed:
        raise typer.Exit(1)


def _show_receipt(creature: "Creature", message: "Event", as_json: bool) -> None:
    if as_json:
        emit(message.as_json())
        return
    say(receipt(creature.name, message, creature.why_not_now()))
    if still_open := ", ".join(question.id for question in creature.questions()):
        progress(f"Still open: {still_open}. To answer: torpor tell {creature.name} --answer ID …")


def receipt(name: str, message: "Event", delay: str = "") -> str:
    answers = message.data.get("answers")
    what = f"{message.label}, which answers e{answers}" if answers else message.label
    return f"{name} will read that at its next turn ({what}). {delay}".strip()


def _wait(chat: "Chat") -> "Answer":
    """Waits for the answer, and shows each command on standard error as it starts."""
    from orchestrator.actions.chat import Answer, Command, Notice

    for update in chat.updates():
        if isinstance(update, Answer):
            return update
        if isinstance(update, Command | Notice):
            progress(update.text)
    raise AssertionError("The updates have no end.")


def _show_answer(sent: "Event", answer: "Answer", as_json: bool) -> None:
    from orchestrator.cli.show.messages import show_extras, show_markdown

    if as_json:
        reply = answer.message.as_json() if answer.message else None
        emit(sent.as_json() | {"answer": reply, "why_no_answer": answer.why_not})
    elif answer.message:
        show_markdown(answer.message.text, 0)
        show_extras(answer.message)
    elif answer.failed:
        complain(f"{answer.why_not} Your message is kept ({sent.label}).")
    else:
        say(f"{answer.why_not}\nYour message is kept ({sent.label}).")


@commands.command()
def chat(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Talk with a creature, and see what it runs meanwhile.

    With no orchestrator, the creature runs here. Piped input is sent a line at a time, each after
    the answer to the last.
    """
    creature = creature_of(context, name)
    with creature.chat(progress=progress) as session:
        if sys.stdin.isatty() and sys.stdout.isatty() and not as_json:
            from orchestrator.cli.chat_screen import ChatScreen

            ChatScreen(creature, session).run()
        else:
            _chat_by_lines(creature, session, as_json)


def _chat_by_lines(creature: "Creature", session: "Chat", as_json: bool) -> None:
    from orchestrator.cli.chat_input import ChatInput

    typed = ChatInput(creature)
    for line in sys.stdin.buffer:
        try:
            message = typed.take(line.decode(errors="replace"))
        except EOFError:
            return
        except TorporError as error:
            complain(str(error))
            continue
        if message:
            _show_answer(message, _wait(session), as_json)


@commands.command()
def messages(context: typer.Context, name: Name, last: Last = None, as_json: Json = False) -> None:
    """Show the conversation: your messages, and its answers, reports and questions."""
    from orchestrator.cli.show.messages import show_message

    creature = creature_of(context, name)
    thread = [] if last == 0 else creature.messages(last=last)
    if as_json:
        emit([message.as_json() for message in thread])
        return
    for message in thread:
        show_message(name, message)
        say()
    if still_open := ", ".join(question.id for question in creature.questions()):
        say(f"Open: {still_open}. To answer: torpor tell {name} --answer ID …")
    elif not thread and last != 0:
        say(f"Nothing has been said yet. Begin with: torpor chat {name}")


@commands.command()
def stop(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """End a creature's wake at once, with whatever it is running.

    Its files and its journal keep what it did, and it dreams as usual.
    """
    creature = creature_of(context, name)
    stopped = creature.stop()
    if as_json:
        emit({"name": name, "stopped": stopped})
    elif not stopped:
        say(f"{name} is not awake, so there is no wake to stop.")
    elif next_wake := creature.summary().next_wake:
        say(f"Stopped. {name} wakes {near(next_wake)}. To keep it asleep: torpor pause {name}")
    else:
        say(f"Stopped. {name} will wake again, unless it is paused: torpor pause {name}")


@commands.command(cls=TakesFreeText)
def purpose(
    context: typer.Context,
    name: Name,
    text: Annotated[
        list[str] | None,
        typer.Argument(help="The new purpose, or - to read it from standard input."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show or change what a creature is for."""
    creature = creature_of(context, name)
    edit = creature.set_purpose(_typed_text(text)) if text else None
    present = creature.purpose()
    if as_json:
        emit({"name": name, "purpose": present.text, **present.model_dump(mode="json")})
    elif edit is None:
        say(present.text)
        if present.author != "operator":
            progress(f"The {present.author} wrote that. Your own last wording:")
            progress(present.operator_text)
    elif edit.id is None:
        say("That is its purpose already.")
    else:
        say(f"{name} has the new purpose from its next wake on.")
        progress(f"To take it back: torpor memory undo {name} {edit.id}")
