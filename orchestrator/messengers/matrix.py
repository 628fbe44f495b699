"""Matrix's client API, in one unencrypted room that the bot makes."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from urllib.parse import quote

from orchestrator.errors import TorporError
from orchestrator.messengers import matrix_events
from orchestrator.messengers.http import Api
from orchestrator.messengers.protocol import (
    Batch,
    Incoming,
    Post,
    Press,
    Rejected,
    RemoteFile,
    Upload,
    picture_type,
)
from orchestrator.text import indent, short_hash

GAP_PAGE = 100
_CLIENT = "/_matrix/client/v3"
_MEDIA = re.compile(r"mxc://([\w.:\[\]-]+)/([\w-]+)", re.ASCII)
_TIMELINE = {"types": ["m.room.message", "m.room.encrypted", "m.reaction"], "limit": 20}
_MARKUP = {
    "own": "<p>{}</p>",
    "quote": "<blockquote>{}</blockquote>",
    "code": "<blockquote><pre><code>{}</code></pre></blockquote>",
}
_NOTHING: dict[str, list[str]] = {"types": []}
_FILTER = {
    "presence": _NOTHING,
    "account_data": _NOTHING,
    "room": {
        "timeline": _TIMELINE,
        "state": _NOTHING,
        "ephemeral": _NOTHING,
        "account_data": _NOTHING,
    },
}


def log_in(address: str, user: str, password: str) -> str:
    """Trades a password for an access token."""
    login = {
        "type": "m.login.password",
        "identifier": {"type": "m.id.user", "user": user},
        "password": password,
        "initial_device_display_name": "Torpor",
    }
    with closing(Api("Matrix", address, password)) as api:
        return str(api.call("POST", f"{_CLIENT}/login", "access_token", json=login))


class Matrix:
    command_prefix = "!"  # Clients keep the slash for commands of their own.
    seconds_per_message = 0.0
    drops_repeats = True

    def __init__(self, address: str, token: str, bot: str = "") -> None:
        if not re.fullmatch(r"[!-~]{8,2000}", token):
            raise TorporError(
                "That is not a Matrix access token. For a password, name the bot with --login."
            )
        self._api = Api("Matrix", address, token, bearer=True)
        self._bot = bot

    def identify(self) -> str:
        return str(self._api.call("GET", f"{_CLIENT}/account/whoami", "user_id"))

    def make_room(self, guest: str) -> str:
        """Makes a room that its guest can neither encrypt nor bring anybody else into."""
        no_previews = {"type": "org.matrix.room.preview_urls", "content": {"disable": True}}
        request = {
            "name": "Torpor",
            "preset": "private_chat",
            "is_direct": True,
            "invite": [guest],
            "power_level_content_override": {"invite": 100},
            "initial_state": [no_previews],
        }
        room = str(self._api.call("POST", f"{_CLIENT}/createRoom", "room_id", json=request))
        try:
            self._api.call("GET", f"{_room(room)}/state/m.room.encryption")
        except Rejected:
            return room
        self.leave(room)
        raise TorporError(
            "This server encrypts every new room, and Torpor cannot read an encrypted one. "
            "Give the bot an account on another server."
        )

    def leave(self, room: str) -> None:
        self._api.call("POST", f"{_room(room)}/leave", json={})

    def log_out(self) -> None:
        self._api.call("POST", f"{_CLIENT}/logout", json={})

    def poll(self, cursor: str, seconds: int) -> Batch:
        query = {"filter": json.dumps(_FILTER), "timeout": seconds * 1000}
        if cursor:
            query["since"] = cursor
        news = self._api.call("GET", f"{_CLIENT}/sync", params=query)
        rooms = news.get("rooms", {})
        items: list[Incoming] = []
        for room, joined in rooms.get("join", {}).items():
            timeline = joined.get("timeline", {})
            events = timeline.get("events", [])
            if cursor and timeline.get("limited"):
                events = [*self._gap(room, cursor, timeline["prev_batch"]), *events]
            others = [event for event in events if event.get("sender") != self._bot]
            items += filter(None, (matrix_events.incoming(room, event) for event in others))
        for room, invited in rooms.get("invite", {}).items():
            items.append(matrix_events.invitation(room, invited))
        return Batch(items, news["next_batch"])

    def confirm(self) -> None:
        """The cursor alone says where a poll begins."""

    def download(self, file: RemoteFile, limit: int) -> bytes:
        media = _MEDIA.fullmatch(file.address)
        if not media:
            raise Rejected("The file is not on a Matrix server.")
        server = quote(media[1], safe="")
        return self._api.download(f"/_matrix/client/v1/media/download/{server}/{media[2]}", limit)

    def send(self, chat: str, key: str, part: Post | Upload) -> str:
        if isinstance(part, Upload):
            return self._put(chat, "m.room.message", key, self._uploaded(part))
        message = self._put(chat, "m.room.message", key, _content(part))
        # A reaction that is there already takes one tap to repeat, as a button does.
        for keycap in matrix_events.KEYCAPS[: len(part.buttons)]:
            relation = {"rel_type": "m.annotation", "event_id": message, "key": keycap}
            try:
                self._put(chat, "m.reaction", f"{key} {keycap}", {"m.relates_to": relation})
            except Rejected:  # It is there from an earlier try.
                continue
        return message

    def acknowledge(self, press: Press) -> None:
        """A reaction shows by itself."""

    def mark_read(self, chat: str, message: str) -> None:
        self._api.call("POST", f"{_room(chat)}/receipt/m.read/{quote(message, safe='')}", json={})

    def remove_buttons(self, chat: str, message: str) -> None:
        """The reactions stay, as the record of what was chosen."""

    def close(self) -> None:
        self._api.close()

    def _gap(self, room: str, start: str, end: str) -> Iterator[dict[str, Any]]:
        """Gives the events that a sync left out, oldest first."""
        wanted = json.dumps({"types": _TIMELINE["types"]})
        while True:
            query = {"from": start, "to": end, "dir": "f", "limit": GAP_PAGE, "filter": wanted}
            page = self._api.call("GET", f"{_room(room)}/messages", params=query)
            yield from page["chunk"]
            if page.get("end", start) == start:
                return
            start = page["end"]

    def _uploaded(self, file: Upload) -> dict[str, object]:
        picture = picture_type(file.data)
        kind = picture or "application/octet-stream"
        stored = self._api.call(
            "POST",
            "/_matrix/media/v3/upload",
            params={"filename": file.name},
            headers={"Content-Type": kind},
            content=file.data,
        )
        return {
            "msgtype": "m.image" if picture else "m.file",
            "body": file.heading,
            "filename": file.name,
            "url": stored["content_uri"],
            "info": {"mimetype": kind, "size": len(file.data)},
            "m.mentions": {},
        }

    def _put(self, room: str, kind: str, key: str, content: dict[str, object]) -> str:
        transaction = short_hash(f"{room} {key}".encode())
        path = f"{_room(room)}/send/{kind}/{transaction}"
        return str(self._api.call("PUT", path, "event_id", json=content))


def _room(room: str) -> str:
    return f"{_CLIENT}/rooms/{quote(room, safe='')}"


def _content(post: Post) -> dict[str, object]:
    """Sets the quote apart both in the HTML and in the plain text that some clients show."""
    plain = [post.heading]
    marked_up = f"<p><strong>{html.escape(post.heading)}</strong></p>"
    for block in post.blocks:
        plain.append(block.text if block.style == "own" else indent(block.text, "> "))
        inner = html.escape(block.text, quote=False)
        if block.style != "code":
            inner = inner.replace("\n", "<br>")
        marked_up += _MARKUP[block.style].format(inner)
    return {
        "msgtype": "m.notice" if post.is_silent else "m.text",
        "body": "\n".join(plain),
        "format": "org.matrix.custom.html",
        "formatted_body": marked_up,
        "m.mentions": {},
    }
