"""A note for the operator that a page can link, where a terminal names a command."""

from typing import Literal

Topic = Literal["question", "calls", "proposals", "held", "candidates", "doubts", "dreams"]


class Note(str):
    """It is a string, because that is what `attention` holds in JSON and in the Python API."""

    topic: Topic
    words: str
    """This is the note without the command that follows it up."""


def note_about(topic: Topic, words: str, follow_up: str) -> Note:
    note = Note(words + follow_up)
    note.topic = topic
    note.words = words
    return note
