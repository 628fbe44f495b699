"""Reads Matrix events, whose content is whatever their sender's client chose to write."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from orchestrator.messengers.protocol import EDIT_PROBLEM, KIND_PROBLEM, Incoming, Press, RemoteFile

KEYCAPS = [f"{digit}\ufe0f\u20e3" for digit in range(1, 10)]
_KEYCAP = re.compile("([1-9])\ufe0f?\u20e3")
_QUOTED_ORIGINAL = re.compile(r"\A> (?:\* )?<@.*\n(?:>.*\n)*\n?")
"""Older clients begin a reply with the message that it answers."""
_TEXTS = ("m.text", "m.emote", "m.notice")
_FILES = ("m.file", "m.image", "m.audio", "m.video")
_ENCRYPTED = (
    "Torpor cannot read encrypted messages. For a new room without encryption, run "
    "`torpor connect remove matrix`, and connect again."
)


def incoming(room: str, event: dict[str, Any]) -> Incoming | None:
    """Gives None for an event that says nothing to Torpor, such as a deleted message."""
    item = Incoming(event["event_id"], event["sender"], room, message=event["event_id"])
    content = _part(event, "content")
    relation = _part(content, "m.relates_to")
    if not content:
        return None
    if event["type"] == "m.room.encrypted":
        return replace(item, problem=_ENCRYPTED)
    if event["type"] == "m.reaction":
        keycap = _KEYCAP.fullmatch(_text(relation, "key"))
        if not keycap:
            return None
        return replace(item, reply_to=_text(relation, "event_id"), press=Press(int(keycap[1]) - 1))
    if relation.get("rel_type") == "m.replace":
        return replace(item, problem=EDIT_PROBLEM)
    return _with_content(replace(item, reply_to=_answered(relation)), content)


def invitation(room: str, invited: dict[str, Any]) -> Incoming:
    """Stands for an invitation to another room, so that it is logged as any stranger is."""
    events = _part(invited, "invite_state").get("events", [])
    inviters = [e["sender"] for e in events if _part(e, "content").get("membership") == "invite"]
    return Incoming(f"invitation-{room}", inviters[-1] if inviters else "", room, is_private=False)


def _answered(relation: dict[str, Any]) -> str:
    """In a thread, a message that replies to nothing in particular is about the thread's first."""
    answered = _text(_part(relation, "m.in_reply_to"), "event_id")
    if relation.get("rel_type") == "m.thread" and (relation.get("is_falling_back") or not answered):
        return _text(relation, "event_id")
    return answered


def _with_content(item: Incoming, content: dict[str, Any]) -> Incoming:
    body = _text(content, "body")
    if item.reply_to:
        body = _QUOTED_ORIGINAL.sub("", body)
    if content.get("msgtype") in _TEXTS:
        return replace(item, text=body)
    if content.get("msgtype") not in _FILES:
        return replace(item, problem=KIND_PROBLEM)
    name = _text(content, "filename") or body
    size = _part(content, "info").get("size")
    file = RemoteFile(
        address=_text(content, "url"),
        name=PurePosixPath(name).name or "file",
        size=size if isinstance(size, int) else 0,
    )
    return replace(item, text="" if body == name else body, file=file)


def _part(parent: dict[str, Any], key: str) -> dict[str, Any]:
    found = parent.get(key)
    return found if isinstance(found, dict) else {}


def _text(parent: dict[str, Any], key: str) -> str:
    found = parent.get(key)
    return found if isinstance(found, str) else ""
