"""Takes out of another system's text whatever looks like a credential.

Wider than what memory refuses, since nobody is there to ask and no secret is registered.
"""

import re

from orchestrator.memory.secrets import TOKEN

MARK = "[credential]"
_MORE_TOKENS = re.compile(
    r"""
    \b(?: sk-(?=[\w-]*\d)[\w-]{20,} | (?:gsk_|xai-|xapp-|tvly-|pplx-|ya29\.|SG\.)[\w.-]{20,}
        | \d{8,10}:AA[\w-]{30,} | [MN][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}
        | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/[\w/-]{20,} )
    """,
    re.VERBOSE | re.ASCII,
)
_LABELS = ("pass", "pwd", "secret", "token", "key", "bearer", "basic ")
_LABELLED = re.compile(
    r"""
    (?: (?P<word>pass(?:word|wd|phrase|code)|(?<![a-z])pass(?=\s*=))
      | secret | token | (?:api|access|private|secret|license|auth|_)[ _-]?key )
    (?: [*_`"'\\]{0,3}[ \t]*(?P<sign>[:=])
      | (?:\s+(?:for|of|to|on)(?:\s+[\w.@'-]{1,40}){1,4}?)? (?:\s+(?:is|was)(?:\s+now)?\b:?|:) )
    [*_]{0,2}\s*\\?(?P<quote>["'`])?(?P<value>[^\s"'`\\]{4,500})
    | (?:bearer|authorization:\s*basic)\s+(?P<carried>[\w.~+/=-]{16,})
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Where a credential is kept, or what stands in for one.
_NO_VALUE = re.compile(r"[$<\[{(~/*]|\./|https?:|os\.|process\.|1Password|[A-Z]+_[A-Z_]+$")
_MOSTLY_SAID = {"none", "null", "true", "false", "required", "unknown", "stored", "same"}


def blank(text: str) -> str:
    """Every line keeps its number."""

    def whole(found: re.Match[str]) -> str:
        return MARK + "\n" * found[0].count("\n")

    text = _MORE_TOKENS.sub(whole, TOKEN.sub(whole, text))
    lowered = text.lower()
    return _LABELLED.sub(_unless_prose, text) if any(w in lowered for w in _LABELS) else text


def _unless_prose(found: re.Match[str]) -> str:
    group = "carried" if found["carried"] else "value"
    value = found[group].rstrip(".,;:)")
    has_letter, has_digit = any(map(str.isalpha, value)), any(map(str.isdigit, value))
    if found["word"]:  # A password can be any word, where it is clearly given as one.
        is_odd = has_digit or not value.replace("-", "").isalpha() or value.count("-") > 1
        is_secret = is_odd or bool(found["sign"] or found["quote"])
    else:
        is_secret = len(value) >= 8 and has_letter and has_digit
    if not is_secret or _NO_VALUE.match(value) or value.lower() in _MOSTLY_SAID:
        return found[0]
    start = found.start(group) - found.start()
    return found[0][:start] + MARK + found[0][start + len(value) :]


def has_a_token(text: str) -> bool:
    """Only the shapes that leave no doubt, for files in which `password = x` is often code."""
    return bool(TOKEN.search(text) or _MORE_TOKENS.search(text))
