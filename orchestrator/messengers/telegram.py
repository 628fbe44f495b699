"""Telegram's Bot API."""

import json
import re
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from orchestrator.errors import TorporError
from orchestrator.messengers.http import Api
from orchestrator.messengers.protocol import (
    EDIT_PROBLEM,
    KIND_PROBLEM,
    Batch,
    Incoming,
    Post,
    Press,
    Rejected,
    RemoteFile,
    Upload,
    picture_type,
    utf16_length,
)

_TOKEN = re.compile(r"\d{1,20}:[\w-]{20,100}", re.ASCII)
_BUTTON = re.compile(r"(\d{1,3}):(.+)", re.ASCII)
_COMMAND = re.compile(r"(?<![A-Za-z0-9/])/[A-Za-z0-9_]+(?:[/.-][A-Za-z0-9_]+)*")
"""It finds at least all that Telegram would turn into a command that one tap sends."""
_MOST_ENTITIES = 70
"""Telegram is known to drop those after the hundredth, and each further block needs one."""
_LARGEST_PHOTO = 10_000_000
_FILES = {
    "document": "file",
    "video": "video.mp4",
    "video_note": "video.mp4",
    "audio": "audio",
    "voice": "voice.ogg",
}
"""Each kind of attachment, with a name for one that has none."""
_UNSUPPORTED = ("sticker", "location", "contact", "poll", "dice", "story")


class Telegram:
    command_prefix = "/"
    seconds_per_message = 1.0
    drops_repeats = False

    def __init__(self, address: str, token: str) -> None:
        if not _TOKEN.fullmatch(token):
            raise TorporError(
                "That is not a Telegram bot's token, which looks like 123456:ABC-DEF… "
                "Copy it again from @BotFather."
            )
        self._api = Api("Telegram", address, token)
        self._token = token
        self._after_batch: int | None = None
        self._offset: int | None = None

    def identify(self) -> tuple[str, str]:
        """Gives the bot's id and its name, if it can be polled."""
        bot = self._call("getMe")
        if self._call("getWebhookInfo").get("url"):
            raise TorporError(
                f"@{bot['username']} has a webhook, so another program gets its messages. "
                "Make a new bot with @BotFather."
            )
        return str(bot["id"]), f"@{bot['username']}"

    def set_menu(self, chat: str, commands: dict[str, str]) -> None:
        listed = [{"command": name, "description": text} for name, text in commands.items()]
        self._call("setMyCommands", commands=listed, scope={"type": "chat", "chat_id": int(chat)})

    def poll(self, cursor: str, seconds: int) -> Batch:
        # An offset deletes every update below it, and after a silent week the ids start anew at
        # random. So it is used once, straight after its batch, and is never stored.
        confirming = {} if self._offset is None else {"offset": self._offset}
        self._offset = None
        kinds = ["message", "edited_message", "callback_query"]
        updates = self._call("getUpdates", timeout=seconds, allowed_updates=kinds, **confirming)
        items = [item for item in map(_incoming, updates) if item]
        self._after_batch = updates[-1]["update_id"] + 1 if updates else None
        return Batch(items, cursor)

    def confirm(self) -> None:
        self._offset = self._after_batch

    def download(self, file: RemoteFile, limit: int) -> bytes:
        path = self._call("getFile", file_id=file.address).get("file_path")
        if not path:
            raise Rejected("Telegram does not hand this file out.")
        return self._api.download(f"/file/bot{self._token}/{path}", limit)

    def send(self, chat: str, key: str, part: Post | Upload) -> str:
        if isinstance(part, Upload):
            return self._send_file(chat, part)
        text, entities = _laid_out(part)
        sent = self._call(
            "sendMessage",
            chat_id=int(chat),
            text=text,
            entities=entities,
            # For a preview, Telegram would fetch whatever address a creature writes.
            link_preview_options={"is_disabled": True},
            disable_notification=part.is_silent,
            **_controls(part),
        )
        return str(sent["message_id"])

    def acknowledge(self, press: Press) -> None:
        self._call("answerCallbackQuery", callback_query_id=press.receipt)

    def mark_read(self, chat: str, message: str) -> None:
        eyes = [{"type": "emoji", "emoji": "👀"}]
        self._call("setMessageReaction", chat_id=int(chat), message_id=int(message), reaction=eyes)

    def remove_buttons(self, chat: str, message: str) -> None:
        self._call("editMessageReplyMarkup", chat_id=int(chat), message_id=int(message))

    def close(self) -> None:
        self._api.close()

    def _send_file(self, chat: str, file: Upload) -> str:
        if picture_type(file.data) and len(file.data) <= _LARGEST_PHOTO:
            with suppress(Rejected):  # A picture of an odd shape is taken only as a document.
                return self._upload("sendPhoto", "photo", chat, file)
        return self._upload("sendDocument", "document", chat, file)

    def _upload(self, method: str, field: str, chat: str, file: Upload) -> str:
        form = {
            "chat_id": chat,
            "caption": file.heading,
            "disable_notification": json.dumps(file.is_silent),
        }
        files = {field: (file.name, file.data)}
        path = f"/bot{self._token}/{method}"
        return str(self._api.call("POST", path, "result", data=form, files=files)["message_id"])

    def _call(self, method: str, **parameters: object) -> Any:
        return self._api.call("POST", f"/bot{self._token}/{method}", "result", json=parameters)


def _controls(post: Post) -> dict[str, object]:
    if post.wants_reply:
        return {"reply_markup": {"force_reply": True}}
    rows = [
        [{"text": label, "callback_data": f"{index}:{post.decision}"}]
        for index, label in enumerate(post.buttons)
    ]
    return {"reply_markup": {"inline_keyboard": rows}} if rows else {}


def _laid_out(post: Post) -> tuple[str, list[dict[str, object]]]:
    """Gives a post's text and styles. No markup is parsed, so a quote cannot end itself."""
    text = post.heading
    spans = [("bold", 0, len(text))]
    for block in post.blocks:
        start = len(text) + 1
        text += f"\n{block.text}"
        if block.style == "own":
            continue
        # In code, a command cannot be tapped.
        commands = [("code", *found.span()) for found in _COMMAND.finditer(text, start)]
        if block.style == "code" or len(spans) + len(commands) > _MOST_ENTITIES:
            spans.append(("pre", start, len(text)))
        else:
            spans += [("blockquote", start, len(text)), *commands]
    return text, [
        {"type": kind, "offset": utf16_length(text[:at]), "length": utf16_length(text[at:end])}
        for kind, at, end in spans
    ]


def _incoming(update: dict[str, Any]) -> Incoming | None:
    if "callback_query" in update:
        return _pressed(update["callback_query"])
    message = update.get("message") or update.get("edited_message")
    if not message:
        return None
    key = f"{message['chat']['id']}-{message['message_id']}"
    text = _with_links(message)
    file = _file_in(message)
    problem = ""
    if "edited_message" in update:
        key += f"-edit-{message.get('edit_date')}"
        problem = EDIT_PROBLEM
    elif any(kind in message for kind in _UNSUPPORTED):
        problem = KIND_PROBLEM
    elif not (text or file):
        return None  # It is a notice of Telegram's own, such as that a message was pinned.
    return Incoming(
        key=key,
        sender=str(message.get("from", {}).get("id", "")),
        chat=str(message["chat"]["id"]),
        is_private=message["chat"]["type"] == "private",
        message=str(message["message_id"]),
        reply_to=str(message.get("reply_to_message", {}).get("message_id", "")),
        text=text,
        file=file,
        is_forwarded="forward_origin" in message,
        problem=problem,
    )


def _pressed(query: dict[str, Any]) -> Incoming | None:
    button = _BUTTON.fullmatch(query.get("data", ""))
    if not (button and "message" in query):
        return None
    return Incoming(
        key=f"press-{query['id']}",
        sender=str(query["from"]["id"]),
        chat=str(query["message"]["chat"]["id"]),
        reply_to=str(query["message"]["message_id"]),
        press=Press(int(button[1]), button[2], query["id"]),
    )


def _with_links(message: dict[str, Any]) -> str:
    """Gives a message's text, followed by the addresses that hide behind its words."""
    entities = message.get("entities") or message.get("caption_entities") or []
    links = [entity["url"] for entity in entities if entity["type"] == "text_link"]
    return "\n".join([message.get("text") or message.get("caption") or "", *links])


def _file_in(message: dict[str, Any]) -> RemoteFile | None:
    if message.get("photo"):
        largest = max(message["photo"], key=lambda size: size["width"] * size["height"])
        name = f"photo-{message['message_id']}.jpg"
        return RemoteFile(largest["file_id"], name, largest.get("file_size", 0))
    for kind, unnamed in _FILES.items():
        if kind in message:
            file = message[kind]
            name = PurePosixPath(file.get("file_name", "")).name or unnamed
            return RemoteFile(file["file_id"], name, file.get("file_size", 0))
    return None
