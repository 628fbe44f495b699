"""The conversation, as the operator reads it."""

from typing import TYPE_CHECKING

from orchestrator.cli.terminal import Piece, hang, moment, say, stdout_console
from orchestrator.journal.questions import lettered
from orchestrator.journal.thread import CREATURE, Message
from orchestrator.text import brief, visible

if TYPE_CHECKING:
    from markdown_it.token import Token

_MARGIN = "  "
_DEEPEST = 15


def show_message(name: str, message: Message) -> None:
    """Only a heading starts at the left edge, so no text can pass for another speaker's."""
    is_its_own = message.sender == CREATURE
    speaker = {CREATURE: name, "operator": "you"}.get(message.sender, message.sender)
    heading: list[Piece] = [
        (brief(speaker, 60), "bold green" if is_its_own else "bold magenta"),
        (f"  {message.id}  {moment(message.at)}", "dim"),
    ]
    if message.kind == "report":
        heading.append(("  report", "cyan"))
    if message.kind == "review":
        heading.append((f"  reviewer, {message.place}", "cyan"))
    if message.asks:
        heading.append(("  asks", "bold yellow") if message.asks.open else ("  asked", "dim"))
    if message.answers:
        heading.append(
            (f"  answers {message.answers.id}: {brief(message.answers.text, 50)}", "dim")
        )
    if message.correction:
        heading.append(("  refuted", "bold red"))
    say(*heading)
    if is_its_own:
        show_markdown(message.text, len(_MARGIN))
    elif message.text:
        hang([_MARGIN], message.text)
    show_extras(message)


def show_extras(message: Message) -> None:
    for choice in lettered(message.asks.choices if message.asks else []):
        say(_MARGIN, (choice, "yellow"))
    for file in message.files:
        place = (
            f"{file.path} ({file.size:,} bytes)" if file.path.is_file() else f"{file.name} (gone)"
        )
        say(("File: ", "dim"), (place, "cyan"))
    if message.correction:
        hang([("Correction: ", "bold red")], message.correction)


def show_markdown(text: str, margin: int) -> None:
    """Renders Markdown on a terminal, and leaves it as typed anywhere else."""
    console = stdout_console()
    tokens = _parse(visible(text)) if console.is_terminal else None
    if tokens is None:
        hang([" " * margin], text)
        return
    from rich.markdown import Markdown
    from rich.padding import Padding

    markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    markdown.parsed = tokens
    console.print(Padding(markdown, (0, 0, 0, margin), expand=False))


def _parse(text: str) -> "list[Token] | None":
    """Turns on only rules that drop no text and make no new character, as an entity would.

    A table stays as typed, since a drawn one loses its surplus cells and the ends of long ones.
    """
    from markdown_it import MarkdownIt

    rules = ["list", "fence", "backticks", "emphasis", "newline", "heading", "blockquote"]
    tokens = MarkdownIt("zero").enable(rules).parse(text)
    if any(token.level > _DEEPEST for token in tokens):
        return None
    for token in tokens:
        if token.type == "fence" and token.info.strip() and not token.info.strip().isalnum():
            token.content = f"{token.info.strip()}\n{token.content}"  # It is more than a language.
        for child in token.children or []:
            if child.type == "softbreak":
                child.type = "hardbreak"
            elif child.markup.startswith("_"):  # Or __init__.py would read as a bold init.
                child.type = "text"
                child.tag = ""
                child.nesting = 0
                child.content = child.markup
    return tokens
