"""Lays out messages, decisions and alerts as posts and files that fit a messenger."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from orchestrator.actions.alerts import RaisedAlert
from orchestrator.decisions.decision import Decision, Detail
from orchestrator.journal.thread import Attachment, Message
from orchestrator.messengers.protocol import TORPOR, Block, Post, Upload, utf16_length
from orchestrator.text import brief, fold, indent, visible

Part = Post | Upload
_POST_LENGTH = 3500
"""In UTF-16 units. With its heading, a post then fits one message of either service."""
_MOST_BLOCKS = 24
_MOST_POSTS = 3
"""What would take more is attached as a file."""
_LONGEST_INLINE_DIFF = 2500
_LONGEST_LABEL = 40


def message_parts(name: str, message: Message) -> Iterator[Part]:
    """Reads each file only when its turn comes."""
    heading = f"{name} reports" if message.kind == "report" else name
    yield from _fitted(heading, [Block(message.text, "quote")], f"{name}-{message.id}.txt")
    for file in message.files:
        yield _attached(name, file)


def alert_parts(alert: RaisedAlert) -> list[Part]:
    return _fitted(f"⚙ {fold(alert.title)}", [Block(alert.text, "quote")], "alert.txt")


def notice_parts(blocks: Sequence[Block], *, wants_reply: bool = False) -> list[Part]:
    *earlier, last = _fitted(TORPOR, blocks, "torpor.txt")
    return [*earlier, replace(last, wants_reply=wants_reply) if isinstance(last, Post) else last]


def decision_parts(decision: Decision) -> list[Part]:
    """Shows all of a decision. The buttons come last, so they never arrive without the rest."""
    heading = f"{TORPOR}: {brief(visible(decision.title), 200)}"
    blocks = [block for detail in decision.details for block in _detail(detail)]
    files: list[Part] = []
    if len(decision.diff) > _LONGEST_INLINE_DIFF:
        diff = visible(decision.diff).encode()
        files.append(Upload(f"{heading} The diff.", f"{decision.id}.diff", diff))
    elif decision.diff:
        blocks += [Block("Diff:"), Block(decision.diff, "code")]
    choices = _choices(decision)
    if files or len(_posts(heading, blocks)) > _MOST_POSTS:
        parts = [*_fitted(heading, blocks, f"{decision.id}.txt"), *files]
        *earlier, last = _posts(heading, choices)
    else:
        parts = []
        *earlier, last = _posts(heading, blocks + choices)
    buttons = tuple(brief(visible(line), _LONGEST_LABEL) for line in _numbered(decision))
    silent = [replace(part, is_silent=True) for part in (*parts, *earlier)]
    return [*silent, replace(last, decision=decision.id, buttons=buttons)]


def _detail(detail: Detail) -> list[Block]:
    if detail.source == "torpor":
        return [Block(f"{detail.heading}: {detail.text}")]
    whose = f", in {detail.whose}" if detail.whose else ""
    return [Block(f"{detail.heading}{whose}:"), Block(detail.text, "quote")]


def _numbered(decision: Decision) -> list[str]:
    return [f"{n}. {fold(choice.label)}" for n, choice in enumerate(decision.choices, 1)]


def _choices(decision: Decision) -> list[Block]:
    lines = _numbered(decision)
    if not decision.free_text:
        return [Block("\n".join([*lines, "Tap one, or reply to this message with it."]))]
    dismiss = f"To dismiss the question without an answer, tap {len(lines)}."
    if not decision.answers:
        return [Block(f"Reply to this message to answer. {dismiss}")]
    offered = "\n".join(lines[: len(decision.answers)])
    how = f"Tap one, or reply to this message with any answer. {dismiss}"
    return [Block("Its choices:"), Block(offered, "quote"), Block(how)]


def _attached(name: str, file: Attachment) -> Part:
    try:
        data = file.path.read_bytes()
    except OSError:
        problem = "is no longer there"
    else:
        if data:
            return Upload(f"A file from {name}", file.name, data, is_silent=True)
        problem = "is empty"
    return Post(TORPOR, (Block(f"This file from {name} {problem}:"), Block(file.name, "quote")))


def _fitted(heading: str, blocks: Sequence[Block], file_name: str) -> list[Part]:
    """Gives a few posts, or else the first of them and the whole as a file."""
    posts = _posts(heading, blocks)
    if len(posts) <= _MOST_POSTS:
        return list(posts)
    if len(blocks) == 1:
        whole = blocks[0].text
    else:
        whole = "\n".join(b.text if b.style == "own" else indent(b.text, "> ") for b in blocks)
    first = Post(heading, (*posts[0].blocks, Block("It is long, so the whole follows as a file.")))
    return [first, Upload(heading, file_name, visible(whole).encode(), is_silent=True)]


def _posts(heading: str, blocks: Iterable[Block]) -> list[Post]:
    pages: list[list[Block]] = []
    room = 0
    for block in blocks:
        for piece in _pieces(visible(block.text)):
            size = utf16_length(piece) + 1
            if size > room or len(pages[-1]) == _MOST_BLOCKS:
                pages.append([])
                room = _POST_LENGTH + 1
            pages[-1].append(replace(block, text=piece))
            room -= size
    if len(pages) == 1:
        return [Post(heading, tuple(pages[0]))]
    return [
        Post(f"{heading} ({number}/{len(pages)})", tuple(page))
        for number, page in enumerate(pages, 1)
    ]


def _pieces(text: str) -> Iterator[str]:
    """Cuts a text to fit posts: at a line's end, or else a word's, if one is near."""
    start = 0
    while start < len(text):
        units = text[start : start + _POST_LENGTH].encode("utf-16-le")
        piece = units[: 2 * _POST_LENGTH].decode("utf-16-le", "ignore")
        if start + len(piece) < len(text):
            cuts = (piece.rfind(mark, len(piece) // 2) + 1 for mark in "\n ")
            piece = piece[: next(filter(None, cuts), len(piece))]
        start += len(piece)
        if piece.strip():
            yield piece.rstrip().lstrip("\n")
