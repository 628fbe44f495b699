"""A stand-in for Telegram's Bot API, which refuses what that API is documented to refuse.

A request that only a faulty client would make is also noted in `complaints`.
"""

import itertools
import json
import re
import threading
import time
from collections import defaultdict, deque
from email import message_from_bytes, policy
from urllib.parse import unquote

from tests.servers import Server

TOKEN = "7001002003:AAE-stand_in0token1for2tests3only4xyz"
OPERATOR = 4242
STRANGER = 666
DROP_REQUEST = "drop the connection before acting"
DROP_ANSWER = "act, and drop the connection before answering"

_SENDING = {"chat_id", "disable_notification", "reply_markup", "reply_parameters", "parse_mode"}
_PARAMETERS = {
    "getMe": (set(), set()),
    "getWebhookInfo": (set(), set()),
    "getUpdates": (set(), {"offset", "limit", "timeout", "allowed_updates"}),
    "getFile": ({"file_id"}, set()),
    "setMyCommands": ({"commands"}, {"scope", "language_code"}),
    "sendMessage": ({"chat_id", "text"}, _SENDING | {"entities", "link_preview_options"}),
    "sendPhoto": ({"chat_id", "photo"}, _SENDING | {"caption", "caption_entities"}),
    "sendDocument": ({"chat_id", "document"}, _SENDING | {"caption", "caption_entities"}),
    "answerCallbackQuery": ({"callback_query_id"}, {"text", "show_alert"}),
    "setMessageReaction": ({"chat_id", "message_id"}, {"reaction", "is_big"}),
    "editMessageReplyMarkup": ({"chat_id", "message_id"}, {"reply_markup"}),
}
"""The required and the optional parameters of each method."""
_STYLES = {"bold", "italic", "underline", "strikethrough", "spoiler"}
_ENTITIES = _STYLES | {"blockquote", "expandable_blockquote", "code", "pre", "text_link"}


class Refusal(Exception):
    def __init__(self, status, description, is_clients_fault=True, **parameters):
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        self.is_clients_fault = is_clients_fault
        if parameters:
            self.body["parameters"] = parameters


def require(condition, why, is_clients_fault=True):
    if not condition:
        raise Refusal(400, f"Bad Request: {why}", is_clients_fault)


def units(text):
    return len(text.encode("utf-16-le")) // 2


def covered(message, entity):
    start = 2 * entity["offset"]
    data = message["text"].encode("utf-16-le")
    return data[start : start + 2 * entity["length"]].decode("utf-16-le")


def tappable_commands(message):
    """Gives the commands that an app would send on a tap, which are those outside code."""
    code = [e for e in message["entities"] if e["type"] in ("code", "pre")]
    found = []
    for command in re.finditer(r"(?<![\w/<>])/\w{1,64}(?![\w/<>])", message["text"]):
        at = units(message["text"][: command.start()])
        if not any(e["offset"] <= at < e["offset"] + e["length"] for e in code):
            found.append(command[0])
    return found


class QuietServer(Server):
    def handle_error(self, request, address):
        """A dropped connection is what some tests are about."""


class TelegramStandIn:
    def __init__(self):
        self.token = TOKEN
        self.webhook = ""
        self.sent = []
        self.updates = []
        self.complaints = []
        self.calls = []
        self.faults = defaultdict(deque)
        """For each method, what its next calls meet: a Refusal, a drop, or a function to call."""
        self.menu = []
        self.seen_by_bot = []
        self.open_queries = set()
        self.next_update = 500_000
        self._files = {}
        self._chats = set()
        self._ids = itertools.count(1)
        self._changed = threading.Condition()
        self._poller = None
        self._allowed = []
        self._server = QuietServer(self._answer)
        self.url = self._server.url

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._changed:
            self._poller = None
            self._changed.notify_all()
        self._server.__exit__()

    def write(self, text=None, *, sender=OPERATOR, group=None, reply_to=None, **more):
        """Has someone send the bot a message, and returns that."""
        chat = {"id": group or sender, "type": "group" if group else "private"}
        self._chats.add(chat["id"])
        message = {"message_id": next(self._ids), "date": int(time.time()), "chat": chat, **more}
        message["from"] = {"id": sender, "is_bot": False, "first_name": "Operator"}
        if text is not None:
            message["text"] = text
        if reply_to:
            message["reply_to_message"] = {"message_id": reply_to["message_id"], "chat": chat}
        self._queue("message", message)
        return message

    def edit(self, message, text):
        self._queue("edited_message", {**message, "text": text, "edit_date": int(time.time())})

    def store(self, data):
        file_id = f"file{len(self._files)}"
        self._files[file_id] = data
        return {"file_id": file_id, "file_unique_id": file_id, "file_size": len(data)}

    def press(self, message, button, sender=OPERATOR):
        query = {
            "id": str(next(self._ids)),
            "from": {"id": sender, "is_bot": False, "first_name": "Operator"},
            "message": {"message_id": message["message_id"], "chat": message["chat"]},
            "chat_instance": "1",
            "data": button["callback_data"],
        }
        self.open_queries.add(query["id"])
        self._queue("callback_query", query)

    def _queue(self, kind, content):
        with self._changed:
            if not self._allowed or kind in self._allowed:
                self.updates.append({"update_id": self.next_update, kind: content})
                self.next_update += 1
            self._changed.notify_all()

    def _answer(self, seen):
        try:
            path = re.fullmatch(r"(/file)?/bot([^/]+)/(.+)", unquote(seen.path))
            if not path:
                raise Refusal(404, "Not Found")
            if path[2] != self.token:
                raise Refusal(401, "Unauthorized", is_clients_fault=False)
            return self._act("download" if path[1] else path[3], path[3], seen)
        except Refusal as refusal:
            if refusal.is_clients_fault:
                self.complaints.append(refusal.body["description"])
            return refusal.status, json.dumps(refusal.body), {"Content-Type": "application/json"}

    def _act(self, method, path, seen):
        self.calls.append((method, time.monotonic()))
        fault = self.faults[method].popleft() if self.faults[method] else None
        if isinstance(fault, Refusal):
            fault.is_clients_fault = False
            raise fault
        if fault == DROP_REQUEST:
            raise ConnectionAbortedError
        if method == "download":
            answer = self._files[path.removeprefix("documents/")]
        else:
            result = getattr(self, f"_{method}")(**self._parameters(method, seen))
            answer = json.dumps({"ok": True, "result": result})
        if callable(fault):
            fault()
        if fault == DROP_ANSWER:
            raise ConnectionAbortedError
        return answer

    def _parameters(self, method, seen):
        if method not in _PARAMETERS:
            raise Refusal(404, "Not Found")
        kind = seen.headers.get("Content-Type", "")
        if kind.startswith("multipart/form-data"):
            head = f"Content-Type: {kind}\r\n\r\n".encode()
            given = {}
            for part in message_from_bytes(head + seen.body, policy=policy.HTTP).iter_parts():
                data = part.get_payload(decode=True)
                name = part.get_param("name", header="content-disposition")
                given[name] = (part.get_filename(), data) if part.get_filename() else data.decode()
        else:
            require(kind == "application/json", "unsupported content type")
            given = json.loads(seen.body)
        required, optional = _PARAMETERS[method]
        require(required <= given.keys(), f"{method} lacks {required - given.keys()}")
        require(given.keys() <= required | optional, f"unknown parameter in {list(given)}")
        require(None not in given.values(), "a parameter is null")
        return given

    def _getMe(self):
        number = int(self.token.partition(":")[0])
        return {"id": number, "is_bot": True, "first_name": "Bot", "username": "torpor_test_bot"}

    def _getWebhookInfo(self):
        return {"url": self.webhook, "pending_update_count": len(self.updates)}

    def _getUpdates(self, offset=0, limit=100, timeout=0, allowed_updates=None):
        require(1 <= limit <= 100 and isinstance(timeout, int), "invalid limit or timeout")
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates while webhook is active", False)
        with self._changed:
            me = self._poller = object()
            self._changed.notify_all()
            if allowed_updates is not None:
                self._allowed = allowed_updates

            def waiting():
                self.updates = [each for each in self.updates if each["update_id"] >= offset]
                return self.updates

            self._changed.wait_for(lambda: self._poller is not me or waiting(), timeout)
            if self._poller is not me:
                raise Refusal(409, "Conflict: terminated by other getUpdates request", False)
            return self.updates[:limit]

    def _getFile(self, file_id):
        require(file_id in self._files, "invalid file_id")
        require(len(self._files[file_id]) <= 20 * 2**20, "file is too big", False)
        return {"file_id": file_id, "file_path": f"documents/{file_id}"}

    def _setMyCommands(self, commands, scope=None):
        for command in commands:
            require(re.fullmatch(r"[a-z0-9_]{1,32}", command["command"]), "BOT_COMMAND_INVALID")
            require(1 <= len(command["description"]) <= 256, "BOT_COMMAND_DESCRIPTION_INVALID")
        self.menu = [command["command"] for command in commands]
        return True

    def _sendMessage(self, text, entities=(), reply_markup=None, **rest):
        require(text.strip(), "message text is empty")
        require(units(text) <= 4096, "message is too long")
        _check_entities(text, entities)
        rows = (reply_markup or {}).get("inline_keyboard", [])
        require(not reply_markup or rows or reply_markup["force_reply"], "invalid reply markup")
        buttons = [button for row in rows for button in row]
        require(len(buttons) <= 100, "reply markup is too long")
        for button in buttons:
            require(button["text"].strip(), "text buttons are unallowed in the inline keyboard")
            require(1 <= len(button["callback_data"].encode()) <= 64, "BUTTON_DATA_INVALID")
        return self._deliver(text=text, entities=list(entities)[:100], buttons=buttons, **rest)

    def _sendPhoto(self, photo, **rest):
        require(len(photo[1]) <= 10 * 2**20, "file is too big for a photo")
        require(photo[1].startswith((b"\x89PNG", b"\xff\xd8")), "IMAGE_PROCESS_FAILED")
        return self._deliver_file(photo, is_picture=True, **rest)

    def _sendDocument(self, document, **rest):
        if len(document[1]) > 50 * 2**20:
            raise Refusal(413, "Request Entity Too Large")
        return self._deliver_file(document, is_picture=False, **rest)

    def _deliver_file(self, file, caption="", **rest):
        require(file[1], "file must be non-empty")
        require(units(caption) <= 1024, "message caption is too long")
        return self._deliver(text=caption, entities=[], buttons=[], file=file, **rest)

    def _deliver(self, chat_id, **content):
        if int(chat_id) not in self._chats:
            raise Refusal(403, "Forbidden: bot can't initiate conversation with a user")
        require("parse_mode" not in content, "this stand-in parses no markup")
        head = {"message_id": next(self._ids), "chat": {"id": int(chat_id), "type": "private"}}
        self.sent.append({**head, **content})
        return head

    def _answerCallbackQuery(self, callback_query_id):
        require(callback_query_id in self.open_queries, "query is too old", False)
        self.open_queries.remove(callback_query_id)
        return True

    def _setMessageReaction(self, chat_id, message_id, reaction):
        require(len(reaction) == 1 and reaction[0]["emoji"] in "👍👎👀👌", "REACTION_INVALID")
        self.seen_by_bot.append(message_id)
        return True

    def _editMessageReplyMarkup(self, chat_id, message_id):
        found = [message for message in self.sent if message["message_id"] == message_id]
        require(found, "message to edit not found")
        require(found[0]["buttons"], "message is not modified", False)
        found[0]["buttons"] = []
        return True


def _check_entities(text, entities):
    spans = [(e["offset"], e["offset"] + e["length"], e["type"]) for e in entities]
    for start, end, kind in spans:
        require(kind in _ENTITIES, f"unsupported entity type {kind}")
        require(0 <= start < end <= units(text), "entity is out of bounds")
        data = text.encode("utf-16-le")
        for edge in (start, end):
            is_second_half = b"\xdc" <= data[2 * edge + 1 : 2 * edge + 2] <= b"\xdf"
            require(not is_second_half, "entity ends in the middle of a UTF-16 symbol")
    in_order = sorted(spans, key=lambda span: (span[0], -span[1], span[2] != "blockquote"))
    for outer, inner in itertools.combinations(in_order, 2):
        if inner[0] < outer[1]:
            require(inner[1] <= outer[1], "entities overlap")
            require(outer[2] not in ("code", "pre"), "code can contain no entity")
            require("blockquote" not in inner[2], "a quotation cannot be nested")
