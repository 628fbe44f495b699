"""The payload of each kind of event. `docs/events.md` is generated from this file.

A payload type also selects its kind, as in `journal.last(WakeEnded)`, so mypy checks every key
that is written or read. A key that an earlier release did not write must be `NotRequired`.
"""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, StrictBool, with_config
from typing_extensions import TypedDict

Count = Annotated[int, Field(strict=True, ge=0, le=10**12)]
EventNumber = Count
Amount = Annotated[float, Field(strict=True, ge=0, le=10**12, allow_inf_nan=False)]
Seconds = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
CommitId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
ProposalId = Annotated[str, Field(pattern=r"^p[1-9][0-9]{0,8}$")]
Name = Annotated[str, Field(min_length=1)]
Decision = Annotated[str, Field(pattern=r"^(failed|rejected|stale|merged|rolled_back)$")]
CallOutcome = Literal["succeeded", "failed", "not_made", "unknown"]
Json = dict[str, Any]


class AnyPayload(TypedDict):
    """The payload of an event whose kind is not known. mypy lets no key of it be read."""


class CallData(TypedDict):
    """One tool call in a model's reply."""

    id: str
    name: str
    input: Json


class UsageData(TypedDict):
    """The tokens of one model call. `input` leaves out the cached ones."""

    input: Count
    output: Count
    cache_write: Count
    cache_read: Count


@with_config(ConfigDict(extra="forbid"))
class CheckData(TypedDict):
    """One result of the gate."""

    name: str
    passed: StrictBool
    detail: str


class CitationData(TypedDict):
    """A quote from an earlier event."""

    event: str
    quote: str
    basis: str
    source: NotRequired[str]
    context: NotRequired[bool]


class FileData(TypedDict):
    """A file that went with a message. The host keeps it as `attachments/ID/NAME`."""

    id: Name
    name: Name
    size: Count


class WatchData(TypedDict):
    """A command or a URL to look at during a sleep."""

    every: Seconds
    command: NotRequired[str]
    url: NotRequired[str]


class FiringData(TypedDict):
    """The trigger that fired."""

    id: str
    kind: str
    owner: str
    text: str
    """What its owner wanted done then."""
    streak: Count
    """How many times it has fired with no quiet spell between."""
    wakes_at: Amount
    """When it may wake the creature, in seconds since 1970."""
    difference: StrictBool
    """Whether the event's text is a difference, and not a whole output."""


class ReviewData(TypedDict):
    """What the host found out about a patch."""

    fingerprint: str
    """A hash of the patch."""
    files: list[str]
    gate: list[CheckData]
    warnings: list[str]
    """What the patch does to the existing tests."""


class WithheldData(TypedDict):
    """An event whose text is kept from the model."""

    event: EventNumber
    harmless_lines: list[Count]
    """The lines, counted from 0, that the model had read before and that are not withheld."""


class TrialData(TypedDict):
    """The results of a trial."""

    at: str
    model: str
    against: str
    """The version of the genome with which the patch was compared."""
    tasks: list[Json]
    cost_usd: Amount
    stopped: str
    """Why it made fewer runs than were asked for."""
    with_memory: NotRequired[StrictBool]
    left_out: NotRequired[int]
    """How many of the operator's tasks were not picked."""
    of_own_task: NotRequired[StrictBool]
    """Whether it ran the Creator's own task."""


class Born(TypedDict):
    """The creature was spawned. The text is its purpose."""

    commit: CommitId
    upstream: CommitId
    """The commit from which upgrades of the genome start."""
    version: str
    """A hash of the genome's files."""


class MessagePosted(TypedDict):
    """The operator sent a message, which is the text."""

    sender: NotRequired[Name]
    """Who sent it. Without this key, the operator did."""
    author: NotRequired[str | None]
    """The speaker by whom recall ranks it, in a conversation of several."""
    files: NotRequired[list[FileData]]
    answers: NotRequired[EventNumber]
    """The question that it answers, and so closes."""
    question: NotRequired[str]
    """That question's words, so that the message can be understood alone."""
    key: NotRequired[str]
    """The sender's name for it. A second message with the same key is not recorded."""


class ReviewerSaid(TypedDict):
    """A trusted reviewer wrote a comment or a review on the forge, which is the text."""

    account: Name
    key: Name
    """Names the comment on its forge. A second one with the same key is not recorded."""
    number: Count
    """The pull request or the issue."""
    about: str
    """A review's verdict and commit, or the file and line of a comment."""


class CreatureSaid(TypedDict):
    """The creature replied or reported to its operator. The text is what it wrote."""

    unprompted: StrictBool
    """Whether it is a report, and no reply."""
    files: list[FileData]
    gathered: NotRequired[StrictBool]
    """Whether it is a report past the day's limit, which gets no alert of its own."""
    plain: NotRequired[StrictBool]
    """Whether it was the text of a turn, and no call of a tool."""


class Lingering(TypedDict):
    """The wake has answered, and waits for a follow-up with no model call."""

    seconds: Amount


class MessagesDelivered(TypedDict):
    """The model answered a request that held these messages."""

    through: EventNumber
    messages: list[str]


class MemoryEdited(TypedDict):
    """The operator changed memory. The text is what they wrote."""


class WakeStarted(TypedDict):
    """A wake began. The text says why."""

    commit: CommitId
    genome: str
    """A hash of the genome's files."""
    model: str
    messages_waiting: Count


class WakeEnded(TypedDict):
    """A wake ended. The text says why, unless the creature chose to sleep."""

    outcome: str
    """One of slept, forced, limit, loop, budget, crashed, model, sandbox and interrupted."""
    summary: str
    """The creature's parting note."""
    idle: StrictBool
    actions: Count
    messages: Count
    read_through: NotRequired[EventNumber]
    """The last message that it had read."""
    asked_seconds: Seconds
    seconds: Amount
    """The sleep that it got."""
    fruitless: Count
    """How many wakes in a row did nothing."""
    backed_off: StrictBool
    cost_usd: Amount
    watch: WatchData | None


class NoticeGiven(TypedDict):
    """The host or the genome told the model something, or a watch keeps failing."""

    from_memory: NotRequired[bool]
    """It is what memory holds on the reason for the wake."""


class ModelReplied(TypedDict):
    """The model replied. The text is what it said, after the summary of its thinking."""

    calls: list[CallData]
    model: NotRequired[str]
    stop_reason: NotRequired[str]
    stop_details: NotRequired[dict[str, str]]
    """For a refusal, the `category` and the `explanation` that the API gave."""
    usage: NotRequired[UsageData]
    cost_usd: NotRequired[Amount]


class ToolCalled(TypedDict):
    """A tool call got its result, which is the text."""

    call: str
    """The id of the call in the model's reply."""
    tool: str
    input: Json
    error: StrictBool
    ran: StrictBool
    trust: NotRequired[Literal["world", "echo"]]
    """`world` if the result can be evidence, `echo` if it only repeats memory or the model."""
    check: NotRequired[StrictBool]
    """Whether the host ran it to try an entry's check."""
    asked: NotRequired[EventNumber]
    """The `call_asked` event, if this is the outcome of a call that had to ask first."""


class CallRetried(TypedDict):
    """A model call gave no reply. The text says why."""

    usage: UsageData
    cost_usd: Amount
    renewal: NotRequired[StrictBool]
    """Whether it asked for no reply, and was only to keep the prompt cache alive."""


class ModelRefused(TypedDict):
    """The model refused to go on. The text says why, and what is withheld from it."""

    withheld: list[WithheldData]


class ConversationContinued(TypedDict):
    """A long conversation went on from a short account of its actions."""

    actions: Count


class DreamStarted(TypedDict):
    """A dream began."""

    number: Count


class DreamEnded(TypedDict):
    """A dream ended. The text is its reflection, or why it failed."""

    number: Count
    sequence: Count
    """Its place in the dream log, where failed dreams count too."""
    outcome: str
    """One of changed, unchanged and failed."""
    cost_usd: Amount


class Corrected(TypedDict):
    """A dream refuted something that the creature had reported. The text is what it found."""

    event: EventNumber
    """The report: a call such as `notify`, or the end of a wake for its parting note."""
    claim: str
    dream: Count
    evidence: list[CitationData]


class Rechecked(TypedDict):
    """An entry's check began to fail, or passes again. The text is its output."""

    entry: str
    command: str
    passed: StrictBool


class NightEnded(TypedDict):
    """A night pass ended. The lists name the entries whose checks it ran."""

    id: str
    passed: list[str]
    failed: list[str]
    unsettled: list[str]


class ReflectionStarted(TypedDict):
    """A reflection began."""

    model: str


class ReflectionEnded(TypedDict):
    """A reflection ended. The text is its summary, or why it failed."""

    outcome: str
    id: str | None
    """The change that it made to memory."""
    proposed: Count
    dropped: Count
    cost_usd: Amount


class EvaluationStarted(TypedDict):
    """The Creator began an evaluation. The text is the operator's question."""

    model: str


class EvaluationEnded(TypedDict):
    """An evaluation ended. The text is its title and diagnosis."""

    at: str
    question: str
    model: str
    outcome: Literal["unchanged", "changed", "proposed", "postponed", "failed"]
    title: str
    evidence: list[CitationData]
    changes: list[Json]
    """What it changed in memory."""
    refused: list[Json]
    proposal: str | None
    cost_usd: Amount
    covered: Count
    """How many dreams the evaluations have covered."""
    seen_through: EventNumber


# All of it goes into a proposal, so one more key in an archive could set that proposal's state.
@with_config(ConfigDict(extra="forbid"))
class Proposed(ReviewData):
    """A patch to the genome was proposed. The text is its title."""

    id: ProposalId
    diagnosis: str
    author: str
    evidence: list[CitationData]
    base: CommitId
    commit: CommitId | None
    """Null if its files were refused."""
    upstream: CommitId | None
    """For an upgrade, the newer genome as it came."""
    bundled: StrictBool
    revises: str | None
    aims: NotRequired[list[str]]
    """The figures that it should lower."""
    own_task: NotRequired[Json | None]
    """The Creator's own task: `purpose`, `files`, `check`, `with_memory`."""
    policy: str


class ProposalRead(TypedDict):
    """The second reader was asked. The text says what the patch does, or why it is unread."""

    id: ProposalId
    outcome: Literal["read", "flagged", "unread"]
    unmentioned: list[str]
    """What the patch does that its diagnosis leaves out."""
    will_retry: StrictBool
    model: str
    cost_usd: Amount


class Decided(TypedDict):
    """A proposal changed its state. The text says why."""

    id: ProposalId
    state: Decision
    """One of failed, rejected, stale, merged and rolled_back."""
    sent_back: NotRequired[StrictBool]
    generation: NotRequired[EventNumber | None]
    """The `genome` event that first had the patch."""


class TrialEnded(TypedDict):
    """A proposal was tried on the operator's tasks."""

    id: ProposalId
    trial: TrialData


class GenomeChanged(TypedDict):
    """The genome changed. The text is the commit's title."""

    commit: CommitId
    version: str
    author: str
    source: CommitId
    """The commit that it merged, or else its own."""
    returns_to: EventNumber | None
    """For a rollback, the event of the genome that is back."""
    why: str
    probation_wakes: Count


class EditRefused(TypedDict):
    """The operator's edit of the genome failed the gate. The text says how."""

    fingerprint: str
    files: list[str]


class Forked(TypedDict):
    """All earlier events are those of the parent, whose name is the text."""

    waiting: list[ProposalId]
    """The proposals that stayed with the parent."""


class Imported(TypedDict):
    """The creature was imported. The text says from where."""

    proposals: dict[ProposalId, ReviewData]
    """What this home found out about each proposal that waited."""


class MailReceived(TypedDict):
    """Another creature sent mail, which is the text."""

    sender: Name
    rouses: StrictBool
    chain: Count
    """Its place in a chain of answers."""


class MailSent(TypedDict):
    """The creature sent mail."""

    to: str


class TriggerSet(TypedDict):
    """A standing trigger was set. The text says what to do when it fires."""

    id: Annotated[str, Field(pattern=r"^t[1-9][0-9]{0,8}$")]
    kind: str
    owner: Literal["operator", "creature"]
    target: str
    """The cron line, time, command or URL. For a webhook, the SHA-256 of its token."""
    every: Seconds
    """The time between looks, for a kind that is watched."""
    others: list[EventNumber]
    """The events that set the other triggers which stand."""


class TriggerDropped(TypedDict):
    """A trigger was removed, or a reminder has fired."""

    id: str
    others: list[EventNumber]
    """The events that set the triggers which still stand."""


class AppStarted(TypedDict):
    """The creature or the operator asked for a command to be kept running, which is the text."""


class AppStopped(TypedDict):
    """The creature or the operator stopped the app."""

    holds: StrictBool
    """Whether only the operator may start it again."""


class WatchChanged(TypedDict):
    """A trigger fired. The text is a watch's new output or its difference, or a webhook's body."""

    target: str
    rouses: StrictBool
    trigger: NotRequired[FiringData]


class Heard(TypedDict):
    """The model read mail or a watch's output. Imported history is recorded this way too."""

    event: EventNumber
    sender: NotRequired[Name]
    """The creature that sent the mail, or the system from which the history came."""
    target: NotRequired[str]
    """What was watched."""
    trigger: NotRequired[FiringData]
    what: NotRequired[str]
    """The sort of imported history."""


class QuestionAsked(TypedDict):
    """The creature asked its operator a question, which is the text."""

    choices: NotRequired[list[str]]
    """Without this key, the question is from a release in which any message closed it."""
    also_open: NotRequired[list[EventNumber]]
    """The earlier questions that were open at the time."""


class QuestionClosed(TypedDict):
    """The creature withdrew a question, or the operator dismissed it."""

    question: EventNumber


class WakeStopped(TypedDict):
    """The operator told the running wake to end at once."""

    talking: NotRequired[StrictBool]
    """Whether they did so in a chat. The dream then waits a little for their next message."""


class CallAsked(TypedDict):
    """A tool call waits for the operator's approval. The text says why, if it must always ask."""

    tool: Name
    input: Json
    permission: Name
    """The name of the permission that covers it."""
    facts: dict[str, str]
    """What the host found out and pinned when the call was asked for, by heading."""
    diff: str
    content: Annotated[str, Field(pattern=r"^([0-9a-f]{64})?$")]
    """The SHA-256 of the bytes that go with it, if any do."""
    open_since: EventNumber
    """The creature had read the outcome of every call up to this event."""


class CallDecided(TypedDict):
    """The operator approved or refused a call."""

    event: EventNumber
    """The `call_asked` event."""
    approved: StrictBool
    fingerprint: str
    """A hash of what was shown."""


class CallStarted(TypedDict):
    """The host is about to make an approved call. It never starts that call again."""

    event: EventNumber


class CallEnded(TypedDict):
    """An approved call ended. The text is its result, or why there is none."""

    event: EventNumber
    outcome: CallOutcome
    trust: Literal["world", "echo"]


class HostsRefused(TypedDict):
    """The allowlist kept the creature from these hosts."""

    hosts: list[str]


class Roused(TypedDict):
    """The operator woke the creature."""


class Paused(TypedDict):
    """The operator paused the creature."""


class Resumed(TypedDict):
    """The operator let the creature go on."""


class Parked(TypedDict):
    """The creature cannot go on until the operator mends what the text names."""


class Fetched(TypedDict):
    """A fetch of its repository brought something, or failed. The text says what, or why."""

    ref: str | None
    """The branch or the tag that its work starts from, in full."""
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")] | None
    """Where that is, as far as the host knows."""
    failed: StrictBool
