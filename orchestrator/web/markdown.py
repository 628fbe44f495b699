"""A model's Markdown as HTML that loads nothing, leads nowhere and cannot pass for the page."""

from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from orchestrator.text import visible

_LONGEST = 12_000
"""Longer texts are shown as they are, since some inputs take a parser long."""
# Only these rules are on. Links, images, HTML and entities stay the text that they were typed as,
# and so do tables, from which a parser drops surplus cells.
_RULES = ["list", "fence", "backticks", "emphasis", "newline", "heading", "blockquote"]
_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(_RULES)


def prose(text: str) -> Markup:
    """Renders Markdown, or shows it as typed if it is too long or too deeply nested."""
    plain = visible(text)
    if len(plain) <= _LONGEST:
        tokens = _MARKDOWN.parse(plain)
        # Past its limit on nesting, the parser drops text.
        if all(token.level < _MARKDOWN.options["maxNesting"] - 2 for token in tokens):
            return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
    return Markup('<p class="as-typed">{}</p>').format(plain)


def _heading(_renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    return "<p><strong>" if tokens[at].nesting > 0 else "</strong></p>\n"


def _fence(_renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """Shows a code block with the rest of its opening line, unless that only names a language."""
    info = tokens[at].info.strip()
    code = tokens[at].content if info.isalnum() or not info else f"{info}\n{tokens[at].content}"
    return str(Markup("<pre><code>{}</code></pre>\n").format(code))


def _stars_only(renderer: Any, tokens: Sequence[Token], at: int, *rest: Any) -> str:
    """Leaves underscores as typed, or __init__.py would read as a bold init."""
    markup = tokens[at].markup
    return markup if markup.startswith("_") else str(renderer.renderToken(tokens, at, *rest))


_MARKDOWN.add_render_rule("fence", _fence)
for _token in ("heading_open", "heading_close"):
    _MARKDOWN.add_render_rule(_token, _heading)
for _token in ("em_open", "em_close", "strong_open", "strong_close"):
    _MARKDOWN.add_render_rule(_token, _stars_only)
