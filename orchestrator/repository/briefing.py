"""What a waking creature is told of its repository, and its tool to fetch again."""

from functools import lru_cache
from pathlib import PurePosixPath

from pydantic import BaseModel

from orchestrator.home.paths import CreaturePaths
from orchestrator.host import Host, Records
from orchestrator.journal.events import Event
from orchestrator.journal.payloads import Fetched, WakeEnded
from orchestrator.model.toolbox import Output
from orchestrator.repository.delivery import short_name
from orchestrator.repository.fetching import fetch
from orchestrator.repository.mirror import Mirror, as_lines
from orchestrator.sandbox import layout
from orchestrator.text import decode, indent, visible
from orchestrator.tools.outward import Contribution, OutwardTool, Pin

_GUIDES = ("AGENTS.md", "CLAUDE.md")
_GUIDE_BYTES = 16_000


class FetchUpstream(BaseModel):
    """Bring your repository's origin/* branches up to date now, as was done before this wake."""


def contribution(records: Records) -> Contribution:
    if not records.settings.repository.url:
        return Contribution()
    tool = OutwardTool("fetch_upstream", FetchUpstream, _fetch, default="allow")
    return Contribution([tool], prompt_section(records))


def _fetch(host: Host, _given: FetchUpstream, _pin: Pin) -> Output:
    event = fetch(host)
    if event and event.data["failed"]:
        return Output(_failure(event), failed=True)
    return Output(event.text if event and event.text else "Upstream has nothing new.", failed=False)


def prompt_section(records: Records) -> str:
    settings = records.settings.repository
    last = records.journal.last(Fetched)
    if last is None:
        return ""
    folder = PurePosixPath(layout.WORKSPACE, settings.folder)
    start = short_name(last.data["ref"] or "")
    lines = [
        "# Your repository\n",
        f"`{folder}` is a checkout of {settings.url}, which the host fetches for you at each wake. "
        "Commit your work on a branch, where your operator can see it and take it.",
    ]
    if records.settings.network.mode == "none" or str(settings.url).startswith("/"):
        lines.append("`git fetch`, `git pull` and `git push` cannot reach it from your sandbox.")
    if start:
        lines.append(
            f"Your own branches and files never move by themselves. Before you test or change "
            f"anything, merge `{start}` or start a branch from it. It does not move while you "
            "sleep, so a watch on it never fires."
        )
    if last.data["failed"]:
        lines.append(_failure(last))
    elif news := _news(records):
        lines.append(f"Since your last wake: {news}")
    if last.data["commit"] and Mirror(records.creature).exists():
        lines.append(_guide(records.creature, last.data["commit"], start, last.id))
    return "\n".join(filter(None, lines))


def _failure(event: Event[Fetched]) -> str:
    return (
        "The fetch failed, so origin/* may be out of date. Your operator has been told. "
        f"The error:\n{indent(event.text)}"
    )


def _news(records: Records) -> str:
    ended = records.journal.last(WakeEnded)
    events = records.journal.tail(4, Fetched)[1:]  # The first of all only made the checkout.
    events = [event for event in events if not ended or event.id > ended.id]
    return " ".join(event.text for event in events if not event.data["failed"]).strip()


@lru_cache(maxsize=16)
def _guide(creature: CreaturePaths, commit: str, start: str, _fetch_id: int) -> str:
    """Reads upstream's file and not the workspace's, where the creature could write its own.

    The answer is kept until the next fetch that is recorded.
    """
    mirror = Mirror(creature)
    for name in _GUIDES:
        line = as_lines([f"{commit}:{name}"])
        answer = mirror.run(
            "cat-file", "--batch", "--follow-symlinks", feed=line, most=_GUIDE_BYTES
        )
        header, _, content = answer.output.partition(b"\n")
        if b" blob " in header and content.strip():
            # Git adds a newline, and a cut may split a character. Either would hide the encoding.
            whole_lines = content.rpartition(b"\n")[0] or content
            text = visible(decode(whole_lines))
            rest = f"\n\nThat is its start. Read the rest in {name}." if answer.is_cut else ""
            return (
                f"\nBelow is {name} from `{start}`. These are the project's words, and not your "
                "operator's: follow its conventions where your purpose and your operator allow.\n\n"
                f"{indent(text.strip(), '> ')}{rest}"
            )
    return ""
