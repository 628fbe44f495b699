"""Takes out of another system's text whatever looks like a credential.

Wider than what memory refuses, since nobody is there to ask and no secret is registered.
"""

import re
import string

from orchestrator.memory.credential_shapes import matches, places, replaced, tokens

MARK = "[credential]"
_MORE_TOKENS = re.compile(
    r"""
    \b(?: sk-(?=[\w-]{0,200}\d)[\w-]{20,} | (?:gsk_|xai-|xapp-|tvly-|pplx-|ya29\.|SG\.)[\w.-]{20,}
        | \d{8,10}:AA[\w-]{30,} | [MN][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}
        | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/[\w/-]{20,} )
    """,
    re.VERBOSE | re.ASCII,
)
_LABELS = (
    "pass",
    "secret",
    "token",
    "api",
    "access",
    "private",
    "license",
    "auth",
    "_key",
    "bearer",
)
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # It keeps the length.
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

    text = _MORE_TOKENS.sub(whole, replaced(text, tokens(text), whole))
    labels = places(text.lower() if text.isascii() else text.translate(_LOWER), _LABELS)
    # Judged before it counts as a match, so that `secret: password: x` does not hide the second.
    given = (at for at in labels if (found := _LABELLED.match(text, at)) and _value(found))
    return replaced(text, matches(_LABELLED, text, given), _blanked)


def _value(found: re.Match[str]) -> str:
    """Nothing where what follows the label is only prose."""
    value = (found["carried"] or found["value"]).rstrip(".,;:)")
    has_letter, has_digit = any(map(str.isalpha, value)), any(map(str.isdigit, value))
    if found["word"]:  # A password can be any word, where it is clearly given as one.
        is_odd = has_digit or not value.replace("-", "").isalpha() or value.count("-") > 1
        is_secret = is_odd or bool(found["sign"] or found["quote"])
    else:
        is_secret = len(value) >= 8 and has_letter and has_digit
    return value * (is_secret and not _NO_VALUE.match(value) and value.lower() not in _MOSTLY_SAID)


def _blanked(found: re.Match[str]) -> str:
    start = found.start("carried" if found["carried"] else "value") - found.start()
    return found[0][:start] + MARK + found[0][start + len(_value(found)) :]


def has_a_token(text: str) -> bool:
    """Only the shapes that leave no doubt, for files in which `password = x` is often code."""
    return any(tokens(text)) or bool(_MORE_TOKENS.search(text))
