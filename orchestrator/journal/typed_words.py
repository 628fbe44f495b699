"""The words that a model typed into a tool, in the form in which outputs are compared with them."""

import re
from dataclasses import dataclass
from typing import Any

_WORD = re.compile(r"\w+(?:[./-]\w+)*")  # A name or a path is one word.
_SEARCH = re.compile(
    r"""(?:^|(?<=[|;&(]))\s*(?:[ef]?grep|rg)\s(?:'[^'\n]*'|"[^"$`\n]*"|[^|;&<>'"$`\n])*"""
)
_WRITES = re.compile(r">(?!&|\s*/dev/null)|<<|\b(?:tee|commit|write\w*)\b|\s-i\b")


@dataclass(frozen=True)
class TypedWords:
    words: str
    writes_file: bool
    """As far as a glance at the command can tell."""

    @classmethod
    def into(cls, tool: str, given: dict[str, Any]) -> "TypedWords":
        text = "\n".join(_strings(given))
        if tool != "bash":
            return cls(f" {words(text)} ", False)
        # A search prints its pattern only where it finds it.
        return cls(f" {words(_SEARCH.sub(' ', text))} ", bool(_WRITES.search(text)))


def words(text: str) -> str:
    """Only the words, between single spaces, so that shell quoting cannot disguise a phrase."""
    return " ".join(_WORD.findall(re.sub(r"\\[nrt]", " ", text)))


def _strings(value: Any) -> list[str]:
    """Every string of a tool's input, apart from the quotes that it cites."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key != "evidence"]
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []
