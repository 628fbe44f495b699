"""The operator's phone on either service, behind one interface, and the bridge that serves it."""

import html
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import uuid4

from orchestrator.home.torpor_db import TorporDb
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import CreatureSaid, QuestionAsked
from orchestrator.journal.thread import keep_files
from orchestrator.messengers.matrix_events import KEYCAPS
from orchestrator.phone.bridge import serving_phones
from tests.phone.synapse import Account
from tests.phone.telegram_stand_in import STRANGER, TOKEN, covered
from tests.world import until
from torpor import Torpor

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
_HELP = "To write to a creature"
_LAST_WORD = "That is all."


@dataclass
class Shown:
    """A message of the bot's, as the app shows it."""

    raw: dict
    text: str
    quotes: list = field(default_factory=list)
    buttons: list = field(default_factory=list)
    file: tuple | None = None
    is_picture: bool = False
    is_silent: bool = False

    @property
    def heading(self):
        return self.text.partition("\n")[0]


class Phone:
    def __init__(self, world):
        self.world = world
        self.home = Torpor(world.home.root, clock=world.clock)

    def pair(self):
        self.write(self.connect().code)
        self.home.connections.wait_until_paired(self.service)
        return self

    @contextmanager
    def served(self):
        with serving_phones(self.home):
            yield

    def sees(self, words):
        """Waits for a message that holds the words, and returns the latest such."""
        return until(lambda: [shown for shown in self.inbox() if words in shown.text])[-1]

    def sees_buttons(self, number):
        return until(lambda: [each for each in self.inbox() if len(each.buttons) == number])[-1]

    def answer_to(self, text, **more):
        """Writes, and returns the next message that arrives."""
        before = len(self.inbox())
        self.write(text, **more)
        return until(lambda: self.inbox()[before:])[0]

    def catch_up(self):
        """Waits until all that was sent either way has been dealt with."""
        before = self._count(_HELP)
        self.write(f"{self.prefix}help")
        until(lambda: self._count(_HELP) > before)
        # Alerts are sent after all else of their time.
        before = self._count(_LAST_WORD)
        with TorporDb(self.world.home) as index:
            index.outbox.add("", "marker", uuid4(), _LAST_WORD, self.world.clock.now())
        until(lambda: self._count(_LAST_WORD) > before)

    def news(self):
        """Gives what has arrived, but for the welcome and what `catch_up` caused."""
        self.catch_up()
        return [s for s in self.inbox()[1:] if _HELP not in s.text and _LAST_WORD not in s.text]

    def _count(self, words):
        return sum(words in shown.text for shown in self.inbox())

    def told(self, name="moth"):
        messages = self.home.creature(name).messages()
        return [message.text for message in messages if message.sender == "operator"]


class TelegramPhone(Phone):
    service = "telegram"
    prefix = "/"
    token = TOKEN

    def __init__(self, world, telegram):
        super().__init__(world)
        self.telegram = telegram

    def connect(self):
        return self.home.connections.telegram(TOKEN, api=self.telegram.url)

    def write(self, text, reply_to=None):
        self.telegram.write(text, reply_to=reply_to and reply_to.raw)

    def stranger_writes(self, text):
        self.telegram.write(text, sender=STRANGER)
        return str(STRANGER)

    def send_file(self, name, data, caption=""):
        self.telegram.write(
            document={**self.telegram.store(data), "file_name": name}, caption=caption
        )

    def press(self, shown, index):
        self.telegram.press(shown.raw, shown.buttons[index])

    def inbox(self):
        return [
            Shown(
                raw=sent,
                text=sent["text"],
                quotes=[
                    covered(sent, e) for e in sent["entities"] if e["type"] in ("blockquote", "pre")
                ],
                buttons=list(sent["buttons"]),
                file=sent.get("file"),
                is_picture=sent.get("is_picture", False),
                is_silent=sent["disable_notification"] in (True, "true"),
            )
            for sent in list(self.telegram.sent)
        ]


class MatrixPhone(Phone):
    service = "matrix"
    prefix = "!"

    def __init__(self, world, url):
        super().__init__(world)
        self.url = url
        self.api = url
        self.bot = Account(url, "bot")
        self.me = Account(url, "operator")
        self.token = self.bot.token

    def connect(self):
        begun = self.home.connections.matrix(self.token, api=self.api, user=self.me.id)
        self.me.accept_invitation()
        return begun

    def write(self, text, reply_to=None):
        content = {"msgtype": "m.text", "body": text}
        if reply_to:
            content["body"] = f"> <{self.bot.id}> {reply_to.heading}\n> more\n\n{text}"
            content["m.relates_to"] = {"m.in_reply_to": {"event_id": reply_to.raw["event_id"]}}
        return self.me.send(content)

    def stranger_writes(self, text):
        """The stranger is in the room, as a server's administrator could arrange."""
        stranger = Account(self.url, "stranger")
        self.bot.call("POST", self.me.in_room("/invite"), json={"user_id": stranger.id})
        stranger.accept_invitation()
        stranger.send({"msgtype": "m.text", "body": text})
        return stranger.id

    def send_file(self, name, data, caption=""):
        file = {"msgtype": "m.file", "filename": name, "url": self.me.upload(data)}
        self.me.send({**file, "body": caption or name})

    def press(self, shown, index):
        on = {"rel_type": "m.annotation", "event_id": shown.raw["event_id"], "key": KEYCAPS[index]}
        self.me.send({"m.relates_to": on}, "m.reaction")

    def inbox(self):
        events = [event for event in self.me.events() if event["sender"] == self.bot.id]
        reactions = [e["content"]["m.relates_to"] for e in events if e["type"] == "m.reaction"]
        return [self._shown(e, reactions) for e in events if e["type"] == "m.room.message"]

    def _shown(self, event, reactions):
        content = event["content"]
        quotes = re.findall(
            r"(?s)<blockquote>(.*?)</blockquote>", content.get("formatted_body", "")
        )
        plain = [re.sub("</?(pre|code)>", "", quote).replace("<br>", "\n") for quote in quotes]
        return Shown(
            raw=event,
            text=content["body"],
            quotes=[html.unescape(quote) for quote in plain],
            buttons=[on["key"] for on in reactions if on["event_id"] == event["event_id"]],
            file=content.get("url") and (content["filename"], self.me.download(content["url"])),
            is_picture=content["msgtype"] == "m.image",
            is_silent=content["msgtype"] == "m.notice",
        )


def says(world, text, files=(), unprompted=True, **more):
    """Journals what the present creature says, without the cost of a wake."""
    with world.records() as records:
        kept = keep_files(records.creature, list(files))
        records.journal.append(
            Phase.WAKE, CreatureSaid, text, unprompted=unprompted, files=kept, **more
        )


def asks(world, text, choices=()):
    with world._target().changing() as operation:
        earlier = [int(question.id[1:]) for question in world.handle.questions()]
        operation.records.journal.append(
            Phase.WAKE, QuestionAsked, text, choices=list(choices), also_open=earlier
        )


def alert(world, text, kind="parked"):
    with world.records() as records:
        records.index.outbox.add(records.name, kind, text, text, world.clock.now())
