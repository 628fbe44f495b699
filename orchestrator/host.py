"""What the host holds for one creature: its records and, while it runs, a sandbox and a model."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from orchestrator.clock import Clock, Deadline
from orchestrator.home.history import Author, Changes, History
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.secrets import Secret, read_secrets
from orchestrator.home.snapshot import Snapshot
from orchestrator.home.torpor_db import TorporDb
from orchestrator.journal import inbox
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import Born, HostsRefused
from orchestrator.journal.store import Journal
from orchestrator.memory.board import Board
from orchestrator.memory.entries import Memory
from orchestrator.memory.page_prompt import page_lists
from orchestrator.memory.pool import Pools, Shared
from orchestrator.memory.recall import Hit
from orchestrator.memory.render import render
from orchestrator.memory.search import Search
from orchestrator.memory.skill_file import bundled_skill
from orchestrator.memory.store import MemoryStore, first_memory
from orchestrator.model.budget import Budget
from orchestrator.model.choice import endpoint_of, require_endpoints
from orchestrator.model.endpoint import Endpoint
from orchestrator.model.held_open import HeldOpen
from orchestrator.model.meter import Fallback, Meter
from orchestrator.model.prices import find_model
from orchestrator.model.prompt_cache import PhaseDeadline
from orchestrator.model.toolbox import Toolbox
from orchestrator.redaction.registered_secrets import Redactor
from orchestrator.sandbox import layout
from orchestrator.sandbox.operator_folders import operator_folders
from orchestrator.sandbox.protocol import Mount, Network, OperatorFolder, Sandbox, StaticFiles
from orchestrator.settings.files import creature_settings, settings_stamp
from orchestrator.settings.schema import Settings

GENOME = "genome"
"""Its folder in a creature's repository."""


def create_records(
    creature: CreaturePaths,
    purpose: str,
    genome: Mapping[str, bytes],
    clock: Clock,
    ancestor: Mapping[str, bytes] | None = None,
) -> None:
    """Lays out a new creature's history and journal in its folder.

    The `ancestor` is the genome from which upgrades start, if that is another one.
    """
    history = History(creature, clock)
    files = first_memory(purpose, clock.now())
    files |= {f"{GENOME}/{path}": data for path, data in genome.items()}
    history.begin(files, f"Spawn {creature.name}")
    upstream = history.head()
    if ancestor:
        changes = {f"{GENOME}/{path}": ancestor.get(path) for path in {*genome, *ancestor}}
        with history.exclusive():
            upstream = history.branch(
                "upstream/birth", history.head(), changes, Author.OPERATOR, "The bundled genome"
            )
    with Journal(creature.journal, clock) as journal:
        journal.append(
            Phase.OPERATOR,
            Born,
            purpose,
            commit=history.head(),
            upstream=upstream,
            version=history.version(GENOME),
        )


class Records:
    """A creature's stored state, each part of which opens when it is first used.

    It stays open for as long as something is being done with the creature, and no longer.
    """

    def __init__(
        self,
        creature: CreaturePaths,
        clock: Clock,
        settings: Settings | None = None,
        billed_to: Home | None = None,
    ) -> None:
        self.creature = creature
        self.name = creature.name
        self.clock = clock
        # Taken first, so that an edit during the reading is noticed afterwards.
        self.settings_stamp = settings_stamp(creature)
        self.settings = settings or creature_settings(creature)
        self._billed_to = billed_to or creature.home
        self._opened = ExitStack()

    @cached_property
    def secrets(self) -> dict[str, Secret]:
        return read_secrets(self.creature)

    @cached_property
    def journal(self) -> Journal:
        redact = Redactor({name: secret.value for name, secret in self.secrets.items()})
        journal = self._opened.enter_context(Journal(self.creature.journal, self.clock))
        journal.redact = redact
        return journal

    @cached_property
    def index(self) -> TorporDb:
        return self._opened.enter_context(TorporDb(self._billed_to))

    @cached_property
    def history(self) -> History:
        return History(self.creature, self.clock)

    @cached_property
    def pools(self) -> Pools:
        return Pools(self.creature.home, self.clock)

    @cached_property
    def board(self) -> Board:
        return Board(self.creature.home, self.settings.group, self.clock, self.name)

    @cached_property
    def memory(self) -> MemoryStore:
        withdraw = partial(self.pools.withdraw, self.name)
        return MemoryStore(
            self.creature, self.history, self.journal, self.settings.memory, self.clock, withdraw
        )

    @cached_property
    def budget(self) -> Budget:
        return Budget(self.index, self.name, self.settings, self.clock)

    def open_messages(self, memory: Memory, through: int) -> list[Event]:
        """The messages and reviews, up to an event, that no dream has cited or dismissed."""
        older = list(filter(None, map(self.journal.get, memory.marks.open_messages)))
        newer = inbox.since(self.journal, memory.marks.messages_through)
        return older + [message for message in newer if message.id <= through]

    def pool(self) -> list[Shared]:
        """What the others of its group have shared."""
        return [s for s in self.pools.read(self.settings.group) if s.creature != self.name]

    def prompt(self, memory: Memory, messages: Sequence[Event] = ()) -> str:
        known = {entry.text for entry in memory.observations.values()}  # As a fork's parent's are.
        pool = [shared for shared in self.pool() if shared.text not in known]
        limits = self.settings.memory
        own = self.memory.pages(as_last_read=True).settled_listings()
        pages = page_lists(own, self.board.listings(), limits.page_characters)
        return render(self.with_bundled_skills(memory), limits, messages, pool, pages=pages)

    def with_bundled_skills(self, memory: Memory) -> Memory:
        if self.settings.sandbox.browser and not memory.skill("browser"):
            memory = memory.clone()
            memory.put(bundled_skill("browser", memory.purpose.at))
        return memory

    def access(self) -> layout.Access:
        variables = {s.variable: s.value for s in self.secrets.values() if s.variable}
        return layout.Access(
            Network(self.settings.network.mode, self.settings.network.hosts), variables
        )

    def alert(self, kind: str, occasion: object, text: str) -> None:
        """Tells the operator, once for each occasion."""
        self.index.outbox.add(self.name, kind, occasion, text, self.clock.now())

    def note_refused(self, hosts: list[str]) -> None:
        """Records only new hosts, so that a watch refused all day does not fill the journal."""
        last = self.journal.last(HostsRefused)
        if hosts and not (last and set(hosts) <= set(last.data["hosts"])):
            self.journal.append(Phase.HOST, HostsRefused, hosts=hosts)

    @cached_property
    def search(self) -> Search:
        return Search(self.creature, self.memory, self.journal, self.board, self.settings.memory)

    def recall(self, query: str, limit: int = 10) -> list[Hit]:
        """Searches for a model's tool, which always gets a few hits by meaning if there are any."""
        return self.search.recall(query, limit, beyond_limit=2)

    def approved_genome(self) -> Path:
        return self.history.export(self.history.head(), GENOME)

    def genome(self, *, at_birth: bool = False) -> dict[str, bytes]:
        commit = self.journal.birth().data["commit"] if at_birth else self.history.head()
        return self.history.files(commit, GENOME)

    def genome_edits(self) -> Changes:
        """The operator's files in genome/ that differ from those that wakes run."""
        return self.history.hand_edits(GENOME, Snapshot(self.creature.root / GENOME))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()


@dataclass
class Host:
    records: Records
    sandbox: Sandbox
    endpoint: Endpoint | None
    """None for work that needs no model."""
    stop: threading.Event = field(default_factory=threading.Event)
    """Set to cut short whatever runs."""
    closing: threading.Event = field(default_factory=threading.Event)
    """Set to give a wake its last turn, and to start nothing new."""
    pausable: bool = False
    workspace_size: int | None = None
    """In bytes, if it has been measured since the last wake."""
    may_linger: Callable[[], bool] = lambda: False
    """Says whether a wake that has answered may go on waiting for a follow-up."""
    adapt_tools: Callable[[Toolbox], None] = lambda toolbox: None
    """Changes the host's tools for a wake, as an exam does."""
    explains_replies: bool = True
    """Whether a wake is told to answer with `reply`. An exam takes its answers by another tool."""
    held_open: HeldOpen | None = None
    """None outside of a conversation."""

    @contextmanager
    def conversing(self, deadline: Deadline) -> Iterator[None]:
        """Lets tools keep things open for one conversation, and closes them after it."""
        with ExitStack() as stack:
            self.held_open = HeldOpen(deadline, stack)
            try:
                yield
            finally:
                self.held_open = None

    def is_winding_down(self) -> bool:
        paused = self.pausable and self.records.index.summary(self.records.name).paused
        return paused or self.closing.is_set()

    def extra_mounts(self) -> list[OperatorFolder]:
        written = self.records.settings.sandbox.mounts
        return operator_folders(written, self.records.creature.home, self.sandbox.socket)

    def mounts_beside_workspace(self, genome: Path) -> list[Mount]:
        """Gives what a wake sees read-only: memory, the genome and the operator's folders."""
        memory = layout.memory_mount(self.records.creature)
        return [memory, StaticFiles(genome, layout.GENOME), *self.extra_mounts()]

    def require_equipment(self) -> None:
        """Raises unless its models' keys, its image, its network and its mounts can all be had."""
        if self.endpoint:
            require_endpoints(self.records.settings, self.endpoint)
        self.extra_mounts()
        self.sandbox.provide(
            layout.image(self.records.settings.sandbox), self.records.access().network
        )

    def meter(self, phase: Phase, *, kept_back: float = 0.0) -> Meter:
        """Starts a phase's clock and its bill. It leaves `kept_back` dollars for a later phase."""
        records = self.records
        settings = self.records.settings
        assert self.endpoint
        model = settings.model.of(phase)
        deadline = PhaseDeadline(settings.of(phase).max_minutes * 60, self.stop)
        meter = Meter(
            phase=phase,
            model=find_model(model, settings),
            endpoint=endpoint_of(model, settings, self.endpoint),
            budget=records.budget,
            journal=records.journal,
            clock=records.clock,
            deadline=deadline,
            retries=settings.model.retries,
            kept_back=kept_back,
            alert=records.alert,
        )
        fallback = settings.model.fallback
        if fallback and fallback != model:
            endpoint = endpoint_of(fallback, settings, self.endpoint)
            meter.fallback = Fallback(find_model(fallback, settings), endpoint)
        deadline.chore = meter.keep_cache_alive
        return meter
