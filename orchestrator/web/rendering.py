"""Fills the templates. Whatever goes into one is escaped, with hidden characters spelled out."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from orchestrator import text
from orchestrator.clock import Clock
from orchestrator.journal.events import Event
from orchestrator.views import rulings
from orchestrator.views.event_text import describe_event
from orchestrator.web.markdown import prose

Item = TypeVar("Item")
_LONGEST_MARKED = 200


@dataclass(frozen=True)
class Page:
    template: str
    values: Mapping[str, Any]


@dataclass(frozen=True)
class Pagination(Generic[Item]):
    """One page of a long list."""

    items: Sequence[Item]
    number: int
    pages: int
    total: int

    @classmethod
    def of(cls, items: Sequence[Item], number: int, size: int) -> "Pagination[Item]":
        pages = max(1, math.ceil(len(items) / size))
        number = min(number, pages)
        return cls(items[(number - 1) * size : number * size], number, pages, len(items))


class Templates:
    def __init__(self, clock: Clock) -> None:
        self._jinja = Environment(
            loader=FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            finalize=_as_text,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._jinja.filters |= {
            "prose": prose,
            "brief": text.brief,
            "clip": text.clip,
            "counted": text.count,
            "dollars": text.dollars,
            "near": lambda at: text.near(at, clock.now()),
            "moment": _moment,
            "is_past": lambda at: at <= clock.now(),
            "capitalized": lambda words: words[:1].upper() + words[1:],
            "pretty": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
            "split_at": _split_at,
            "narrated": describe_event,
            "ruled": rulings.ruling_in_words,
            "hearing": rulings.hearing_in_words,
            "rules_left_standing": rulings.rules_left_standing,
            "held_change": rulings.held_change,
            "amended": lambda query, **changes: f"?{urlencode({**query, **changes})}",
        }

    def compile_all(self) -> None:
        for name in self._jinja.list_templates():
            self._jinja.get_template(name)

    def page(self, page: Page, **more: Any) -> str:
        return self._jinja.get_template(f"{page.template}.html").render({**page.values, **more})

    def event(self, name: str, event: Event) -> str:
        module: Any = self._jinja.get_template("feed.html").module
        return str(module.line(name, event)).strip()


def _as_text(value: object) -> object:
    is_raw = isinstance(value, str) and not isinstance(value, Markup)
    return text.visible(str(value)) if is_raw else value


def _split_at(whole: str, quote: str) -> list[str]:
    """Splits a text into what is before, in and after a quote, whose white space may differ."""
    words = map(re.escape, quote[:_LONGEST_MARKED].split())
    found = re.search(r"\s+".join(words), whole) if quote.strip() else None
    if found is None:
        return [whole]
    return [whole[: found.start()], found[0], whole[found.end() :]]


def _moment(at: datetime) -> str:
    local = at.astimezone()
    return f"{local.day} {local:%b, %H:%M}"
