"""What a line typed in `torpor chat` does: it is a message, or one of a few commands."""

from orchestrator.actions.creature import Creature
from orchestrator.cli.terminal import hang, say, warn_if
from orchestrator.errors import TorporError
from orchestrator.home.attachments import Upload, read_uploads
from orchestrator.journal.events import Event
from orchestrator.journal.questions import lettered
from orchestrator.journal.told_credentials import credential_warning

_HELP = """\
/file PATH        attach a file or a picture to your next message
/questions        list its open questions
/answer ID TEXT   answer one of them
/quit             leave, as Ctrl-D does
Alt-Enter starts a new line. Up and Ctrl-R find earlier messages.
Ctrl-C clears what you typed, or else ends the wake."""


class ChatInput:
    def __init__(self, creature: Creature) -> None:
        self._creature = creature
        self._files: list[Upload] = []

    def take(self, line: str) -> Event | None:
        """Gives the message, if one was sent. Raises EOFError when the operator leaves."""
        word, _, rest = line.strip().partition(" ")
        rest = rest.strip()
        match word:
            case "/quit" | "/exit":
                raise EOFError
            case "/help":
                say((_HELP, "dim"))
            case "/file":
                self._attach(rest.strip("'\""))
            case "/questions":
                self._list_questions()
            case "/answer":
                question, _, text = rest.partition(" ")
                if not text.strip():
                    raise TorporError("Give the question's id and your answer: /answer e12 yes")
                return self._send(text, question)
            case _ if word or self._files:  # A path such as /etc/hosts may begin a message.
                return self._send(line)
        return None

    def _attach(self, path: str) -> None:
        if not path:
            raise TorporError("Name the file: /file notes.md")
        self._files = read_uploads([*self._files, path])
        say((f"{self._files[-1][0]} goes with your next message.", "dim"))

    def _list_questions(self) -> None:
        questions = self._creature.questions()
        for question in questions:
            lines = [question.text, *lettered(question.choices)]
            hang([(f"{question.id}  ", "bold yellow")], "\n".join(lines))
        if not questions:
            say(("It has no open question.", "dim"))

    def _send(self, text: str, answers: str | None = None) -> Event:
        message = self._creature.tell(text, files=self._files, answers=answers)
        self._files = []
        warn_if(credential_warning(self._creature.name, message.text))
        return message
