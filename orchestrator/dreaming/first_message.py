"""Writes the dream's first message: what waits for it, and what happened."""

from collections.abc import Sequence

from orchestrator.dreaming.dream_log import DreamRecord, LeftOut
from orchestrator.dreaming.messages import citations_in, parts_of
from orchestrator.dreaming.transcript import fit_transcript, show
from orchestrator.host import Records
from orchestrator.journal.events import Event, Kind, is_a
from orchestrator.journal.payloads import ToolCalled
from orchestrator.memory.entries import Candidate, Memory, Observation, Stage
from orchestrator.memory.evidence import command_succeeded
from orchestrator.memory.similarity import SimilarityIndex
from orchestrator.text import brief, clip, count, fold, indent

_LIMIT = 120_000
_LISTED = 10
_NEAR = 0.25
_PASSAGES = 200
_LOOK_BACK = 400
_SHORTEST_PROCEDURE = 30

_MESSAGES = (
    "Open messages from the operator\n\nKeep each lasting part once, as an observation or a rule, "
    "unless memory has it. A message closes when memory quotes all of it, or when you `dismiss` "
    "the rest. A request that is not done yet may stay open."
)
_REVIEWS = (
    "Open comments from trusted reviewers\n\nTheir words are evidence, though never against the "
    "operator's. Where one shows a mistake that could recur, keep the lesson as RED, and a "
    "checklist that would have caught it as a rule. Then `dismiss` the comment, unless it asks "
    "for work that is not done yet."
)
_DOUBTFUL = (
    "Doubtful entries\n\nFind out which are still true. `confirm` those, and supersede or "
    "`retire` the others."
)
_READY = (
    "Ready candidates\n\nThese claims have no evidence, and came up again and again. `observe` "
    "one if you can get evidence, `keep` it if it is useful and cannot be checked, or else "
    "`retire` it."
)
_WAITING = (
    "Waiting candidates that resemble this wake\n\nEarlier claims without evidence. `sight` "
    "one if it came up afresh (not from the briefing or `recall`), `observe` it if there is "
    "evidence now, and `retire` it if it is false."
)
_CHECKS = (
    "Checks of observations\n\nRun those that this wake may have made false. If one fails, "
    "supersede or `retire` its entry."
)
_REPEATED = (
    "Commands that also worked in an earlier wake\n\nIf they are part of a procedure that was "
    "hard to work out and has no skill yet, you may write one."
)


def first_message(
    records: Records,
    memory: Memory,
    messages: Sequence[Event],
    events: Sequence[Event],
    shown: Sequence[Candidate],
    room: int,
    record: DreamRecord | None = None,
    pages: str = "",
) -> str:
    """Writes the message, and notes in the `record` which events found no room in it."""
    entries = memory.observations.values()
    doubtful = [entry for entry in entries if memory.doubt(entry)]
    checked = [entry for entry in entries if entry.check and not memory.doubt(entry)]
    sections = {
        _DOUBTFUL: [_doubtful(memory, entry) for entry in doubtful[:_LISTED]],
        _READY: [_candidate(c) for c in shown if c.stage == Stage.READY],
        _WAITING: [_candidate(c) for c in shown if c.stage == Stage.WAITING],
        _CHECKS: [f"- {entry.id}: {brief(entry.check or '', 200)}" for entry in checked[-_LISTED:]],
        _REPEATED: repeated_commands(records, memory, events),
    }
    now = records.settings.stamp(records.clock.now())
    parts = [f"You are the dream of {records.name}. It is {now}."]
    for heading, kind in ((_MESSAGES, Kind.MESSAGE), (_REVIEWS, Kind.REVIEW)):
        if of_kind := [message for message in messages if message.kind == kind]:
            parts.append(f"# {heading}")
            parts += [_open_message(memory, message) for message in of_kind]
    room = min(room, _LIMIT)
    for heading, lines in sections.items():
        if lines:
            parts += [f"# {heading}", clip("\n".join(lines), max(300, room // 10))]
    if pages:
        parts.append(pages)
    happened = fit_transcript(events, room - sum(map(len, parts)), records.settings)
    parts += ["# What happened", happened.text]
    if record and happened.left_out:
        labels = [event.label for event in happened.left_out]
        record.left_out = LeftOut(events=len(labels), first=labels[0], last=labels[-1])
    return "\n\n".join(parts)


def candidates_to_show(memory: Memory, events: Sequence[Event]) -> list[Candidate]:
    """Gives the ready candidates, and the waiting ones nearest to what the creature said."""
    known = memory.candidates
    ready = [c for c in known.values() if c.stage == Stage.READY and not c.undone]
    index = SimilarityIndex({c.id: c.text for c in known.values() if c.stage == Stage.WAITING})
    matches = []
    for sentence in _sentences_said(events)[-_PASSAGES:]:
        matches += index.nearest(sentence, 3)
    matches.sort(key=lambda match: -match[1])
    near_ids = dict.fromkeys(key for key, score in matches if score >= _NEAR)
    return ready[:_LISTED] + [known[key] for key in near_ids][:_LISTED]


def _sentences_said(events: Sequence[Event]) -> list[str]:
    """Gives the sentences of the creature's replies, and then those of its calls except bash."""
    said = [event.text for event in events if event.kind == Kind.REPLY]
    for event in events:
        if is_a(event, ToolCalled) and event.tool != "bash":
            said += [value for value in event.data["input"].values() if isinstance(value, str)]
    return [part for text in said for part in text.replace(". ", "\n").split("\n") if part]


def _open_message(memory: Memory, message: Event) -> str:
    """Shows a message with the entries that hold its lesson, so that no dream keeps it twice."""
    lines = [show(message, 0)]
    for part in parts_of(message, citations_in(memory)):
        if part.cited_by:
            lines.append(
                f'  In memory already, as {", ".join(part.cited_by)}: "{brief(part.text, 100)}"'
            )
    for hold in memory.held.values():
        if any(citation.event == message.label for citation in hold.evidence):
            lines.append(f"  Waiting for the operator's approval: {brief(hold.text, 100)}")
    return "\n".join(lines)


def _candidate(candidate: Candidate) -> str:
    seen = count(sum(not sighting.recalled for sighting in candidate.sightings), "sighting")
    return f"- {candidate.id} ({seen}): {candidate.text}"


def _doubtful(memory: Memory, entry: Observation) -> str:
    line = f"- {entry.id}: {brief(entry.text, 300)}\n  Why: {memory.doubt(entry)}."
    if entry.failed_check:
        line += f"\n  $ {brief(entry.check or '', 300)}\n{indent(entry.failed_check.output)}"
    return line


def repeated_commands(records: Records, memory: Memory, events: Sequence[Event]) -> list[str]:
    """Lists the long commands that worked in an earlier wake too, and are in no skill yet."""
    recent = records.journal.tail(_LOOK_BACK, ToolCalled)
    first_success = {
        fold(event.request): event for event in reversed(recent) if command_succeeded(event)
    }
    in_skills = fold(" ".join(skill.file for skill in memory.skills.values()))
    lines = {}
    for event in filter(command_succeeded, events):
        request = fold(event.request)
        command = request[len("$ ") :]
        earlier = first_success.get(request, event)
        is_long = len(command) >= _SHORTEST_PROCEDURE
        if earlier.wake < event.wake and is_long and command not in in_skills:
            where = f"{event.label}, and {earlier.label} in wake {earlier.wake}"
            lines[request] = f"- {where}: {brief(request, 200)}"
    return list(lines.values())[:5]
