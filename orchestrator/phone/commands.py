"""The commands that a phone can give: status, waiting, stop, pause, resume and help."""

import re
from dataclasses import dataclass

from orchestrator.actions.creature import Creature
from orchestrator.errors import FAULTS, TorporError
from orchestrator.home.attachments import MOST_MB
from orchestrator.messengers.connection import Topic
from orchestrator.messengers.pairing import COMMANDS
from orchestrator.messengers.protocol import Block
from orchestrator.phone.link import Link
from orchestrator.phone.outcome import Outcome, saying
from orchestrator.text import brief, count, dollars, near
from orchestrator.views.summary import CreatureSummary, busiest_first

_COMMAND = re.compile(r"([/!]?)([A-Za-z_]+)(?:@\w+)?(?:\s+(.*))?", re.DOTALL)
_MOST_LISTED = 30
_EVERYONE = "all"


@dataclass(frozen=True)
class Command:
    word: str
    name: str


def parse(link: Link, text: str, *, is_reply: bool) -> Command | None:
    """Finds a command. Without its mark, only a whole message such as `stop moth` is one."""
    found = _COMMAND.fullmatch(text)
    if not found:
        return None
    command = Command(found[2].lower(), (found[3] or "").lower().removeprefix("@"))
    if found[1]:
        # An unknown word is a mistyped command, unless a sentence follows, as in "/tmp is full".
        is_sentence = len(command.name.split()) > 1
        return None if is_sentence and command.word not in COMMANDS else command
    names = link.home.names()
    if is_reply or command.word not in COMMANDS or command.word in names:
        return None
    return command if command.name in ("", _EVERYONE, *names) else None


def run(link: Link, command: Command, about: str) -> Outcome:
    """`about` is the creature whose message the command replies to, if any."""
    name = command.name or about
    if command.word in ("help", "start"):
        return saying(_help(link.prefix))
    if command.word not in COMMANDS:
        raise TorporError(f"There is no such command. {link.prefix}help lists them.")
    if command.word == "waiting":
        if not link.home.decisions():
            return saying("Nothing waits for your decision.")
        return Outcome(shows_waiting=True)
    names = link.home.names()
    is_for_all = name == _EVERYONE and name not in names
    if name and name not in names and not is_for_all:
        raise TorporError(f"There is no creature named {brief(name, 40)}. {_who_is_there(names)}")
    if command.word == "status":
        if is_for_all or (not name and len(names) != 1):
            return _overview(link)
        return _status(link, link.home.creature(name or names[0]))
    if is_for_all:
        return _steer_all(link, names, command.word)
    name = name or present_creature(link)
    return saying(_steer(link.home.creature(name), command.word), name)


def present_creature(link: Link) -> str:
    """Gives the creature that the operator last wrote to, or the only one."""
    names = link.home.names()
    last = link.read().received.talking_to
    if last in names:
        return last
    if len(names) == 1 and not last:
        return names[0]
    gone = f"{last} is gone. " if last else ""
    raise TorporError(f"{gone}Which creature is that for? {how_to_name(link)}")


def how_to_name(link: Link) -> str:
    names = link.home.names()
    if not names:
        return _who_is_there(names)
    examples = f'"{names[0]}: hello" or "{link.prefix}pause {names[0]}"'
    return f"Send it again with a name, as in {examples}. {_who_is_there(names)}"


def _who_is_there(names: list[str]) -> str:
    if not names:
        return "This home has no creatures yet."
    return f"This home has: {brief(', '.join(names), 500)}."


def _steer_all(link: Link, names: list[str], word: str) -> Outcome:
    """Goes on past a damaged creature, which must not keep the others running."""
    lines = []
    failures = []
    for name in names:
        try:
            lines.append(_steer(link.home.creature(name), word))
        except FAULTS as error:
            failures += [Block(f"That was not done for {name}."), Block(str(error), "quote")]
    done = "\n".join(lines) if names else _who_is_there(names)
    return Outcome([Block(done), *failures])


def _steer(creature: Creature, word: str) -> str:
    name = creature.name
    if word == "stop":
        return f"{name} has stopped." if creature.stop() else f"{name} was not awake."
    if word == "resume":
        creature.resume()
        return f"{name} may wake again."
    creature.pause()
    if creature.summary().state == "paused":
        return f"{name} is paused."
    return f"{name} is still at work, and is paused once that has ended."


def _line(link: Link, summary: CreatureSummary) -> str:
    state = summary.state.replace("_", " ")
    if summary.next_wake:
        now = link.home.clock.now()
        state += f", wakes {near(summary.next_wake, now)}" if summary.next_wake > now else ", due"
    spent = f"{dollars(summary.spent_today_usd)} of {dollars(summary.daily_cap_usd)} today"
    return f"{summary.name}: {state}. {spent}."


def _overview(link: Link) -> Outcome:
    summaries = busiest_first(link.home.summaries())
    lines = [_line(link, summary) for summary in summaries[:_MOST_LISTED]]
    if len(summaries) > _MOST_LISTED:
        lines.append(f"And {len(summaries) - _MOST_LISTED} more.")
    lines += _waiting_line(link, None)
    return saying("\n".join(lines) or _who_is_there([]))


def _status(link: Link, creature: Creature) -> Outcome:
    status = creature.status()
    blocks = [Block(_line(link, creature.summary()))]
    for label, text in (("Why:", status.reason), ("It last said:", status.parting_note)):
        if text:
            blocks += [Block(label), Block(brief(text, 500), "quote")]
    blocks += map(Block, _waiting_line(link, creature.name))
    return Outcome(blocks, Topic(creature=creature.name))


def _waiting_line(link: Link, name: str | None) -> list[str]:
    number = len(link.home.decisions(name))
    return [f"{count(number, 'decision')} for you: {link.prefix}waiting"] if number else []


def _help(prefix: str) -> str:
    listed = "\n".join(f"{prefix}{word}: {text}" for word, text in COMMANDS.items())
    return (
        "To write to a creature, reply to its message, or begin with its name and a colon. "
        "Anything else goes to the one that you last wrote to. "
        f"Pictures and files may have up to {MOST_MB} MB.\n\n"
        f"{listed}\n\n"
        f"A command takes a creature's name, or {_EVERYONE}. "
        "A creature's own words always stand in a quotation."
    )
