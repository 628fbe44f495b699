"""Finds text that looks like a credential, whether or not it is a registered secret.

It is the one filter for memory, quotes, import and export. It knows tokens by their shapes, and
passwords by their labels.
"""

import re
import string
from collections.abc import Iterator

from orchestrator.errors import Refused
from orchestrator.redaction.scanning import matches_at, positions_of, replace_matches

MARK = "[credential]"

# Known shapes only. Entropy would also catch git hashes, which are worth remembering.
_TOKEN = re.compile(
    r"""
    \bsk-(?:ant-|proj-)[\w-]{16,} | \bsk-[A-Za-z0-9]{32,} | \b[sr]k_live_\w{16,}
    | \bgh[pousr]_[A-Za-z0-9]{30,} | \bgithub_pat_\w{30,} | \bglpat-[\w-]{20,}
    | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b | \bAIza[\w-]{35} | \bxox[abprs]-[\w-]{10,}
    | \b(?:hf|npm)_[A-Za-z0-9]{30,} | \bpypi-AgE[\w-]{30,}
    | \beyJ[\w-]{10,4000}+\.eyJ[\w-]{10,}\.[\w-]{10,}
    | -----BEGIN[A-Z ]+PRIVATE[ ]KEY-----(?:\s*[A-Za-z0-9+/=]{16,})*
    | (?<=://)[^\s/:@]{1,100}:[^\s/:@$]{6,200}(?=@)
    """,
    re.VERBOSE | re.ASCII,
)
# How each of those begins.
_STARTS = (
    *("sk-", "sk_live_", "rk_live_", "gh", "github_pat_", "glpat-", "AKIA", "ASIA", "AIza", "xox"),
    *("hf_", "npm_", "pypi-AgE", "eyJ", "-----BEGIN"),
)

_MORE_TOKENS = re.compile(
    r"""
    \b(?: sk-(?=[\w-]{0,200}\d)[\w-]{20,} | (?:gsk_|xai-|xapp-|tvly-|pplx-|ya29\.|SG\.)[\w.-]{20,}
        | \d{8,10}:AA[\w-]{30,} | [MN][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}
        | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/[\w/-]{20,} )
    """,
    re.VERBOSE | re.ASCII,
)
# Each of those holds one of these, which are far quicker to look for.
_MORE_HINTS = ("sk-", "gsk_", "xai-", "xapp-", "tvly-", "pplx-", "ya29.", "SG.", ":AA", "hooks")
_DOTTED_HINT = re.compile(r"\.[\w-]{6}\.[\w-]{27}", re.ASCII)

_WORDS_FOR_PASSWORD = (
    "passwort", "kennwort", "mot de passe", "contraseña", "senha", "wachtwoord", "hasło", "heslo",
    "lösenord", "salasana", "şifre", "kata sandi", "mật khẩu", "пароль", "密码", "密碼", "口令",
    "パスワード", "비밀번호", "كلمة المرور", "סיסמה", "पासवर्ड", "รหัสผ่าน",
)  # fmt: skip
_WORDS_FOR_TOKEN = ("токен", "令牌", "密钥", "密鑰", "トークン", "토큰")
_LABELS = (
    *("pass", "secret", "token", "api", "access", "private", "license", "auth", "_key", "bearer"),
    *_WORDS_FOR_PASSWORD,
    *_WORDS_FOR_TOKEN,
)
_ASCII_LABELS = tuple(filter(str.isascii, _LABELS))
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # It keeps the length.
_LABELLED = re.compile(
    rf"""
    (?: (?P<word> pass(?:word|wd|phrase|code) | (?<![a-z])pass(?=\s*=)
                | {"|".join(map(re.escape, _WORDS_FOR_PASSWORD))} )
      | secret | token | (?:api|access|private|secret|license|auth|_)[ _-]?key
      | {"|".join(_WORDS_FOR_TOKEN)} )
    (?: [*_`"'\\]{{0,3}}[ \t\xa0]*(?P<sign>[:=\uff1a\uff1d])
      | (?:\s+(?:for|of|to|on)(?:\s+[\w.@'-]{{1,40}}){{1,4}}?)?
        (?:\s+(?:is|was|ist|lautet|est|es|é)(?:\s+now)?\b:?|:)
      | \s*[是为為は는][:\uff1a]?
      | (?P<gap>[ ]) )
    [*_]{{0,2}}\s*\\?(?P<quote>["'`“「])?
    (?P<value>[^\s"'`”\\\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]{{4,500}})
    | (?:bearer|authorization:\s*basic)\s+(?P<carried>[\w.~+/=-]{{16,}})
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Where a credential is kept, what stands in for one, or the code that fetches one.
_NO_VALUE = re.compile(
    r"[$<\[{(~/*:]|\./|https?:|os\.|process\.|1Password|[A-Z]+_[A-Z_]+$"
    r"|(?:self|args|config|settings|request)\.|[a-z_.]+[(\[](?!\d)"
)
_ORDINARY_WORDS = {
    "none", "null", "true", "false", "required", "unknown", "stored", "same", "string", "passed",
    "failed", "error", "permission", "denied", "incorrect", "invalid", "missing", "expired",
    "changed",
}  # fmt: skip
_SHORTEST_CREDENTIAL = 6
_DISTINCTIVE = re.compile(r"(?=.*[^\W\d_])(?=.*(?:\d|[^\w./-])).{6,}")


def refuse_secrets(*texts: str) -> None:
    """Raises Refused if any of the texts holds what looks like a credential."""
    if any(map(holds_a_credential, texts)):
        raise Refused("That holds what looks like a credential. Say where it is kept instead.")


def holds_a_credential(text: str) -> bool:
    return redact(text) != text


def redact(text: str) -> str:
    """Replaces tokens and labelled values, as in `password: x`. Every line keeps its number."""
    if len(text) < _SHORTEST_CREDENTIAL:
        return text
    text = redact_tokens(text)
    return replace_matches(text, _find_labelled(text), _with_value_marked)


def redact_tokens(text: str) -> str:
    """Replaces only the shapes that leave no doubt, so that code and examples stay whole."""
    text = replace_matches(text, find_tokens(text), _mark_with_line_ends)
    return replace_matches(text, _find_more_tokens(text), _mark_with_line_ends)


def distinctive_values(text: str) -> list[str]:
    """Gives the labelled values that are too odd to turn up anywhere else by chance."""
    values = map(_secret_value, _find_labelled(text))
    return [value for value in values if _DISTINCTIVE.fullmatch(value)]


def has_a_token(text: str) -> bool:
    """Looks only for shapes that leave no doubt, for files where `password = x` is often code."""
    return any(find_tokens(text)) or any(_find_more_tokens(text))


def find_tokens(text: str) -> Iterator[re.Match[str]]:
    after_schemes = (at + len("://") for at in positions_of(text, ["://"]))
    return matches_at(_TOKEN, text, [*positions_of(text, _STARTS), *after_schemes])


def _find_more_tokens(text: str) -> Iterator[re.Match[str]]:
    if any(hint in text for hint in _MORE_HINTS) or _DOTTED_HINT.search(text):
        yield from _MORE_TOKENS.finditer(text)


def _find_labelled(text: str) -> Iterator[re.Match[str]]:
    lower = text.lower()
    if len(lower) != len(text):
        lower = text.translate(_LOWER)
    starts = []
    # Each is judged before it counts, so that `secret: password: x` does not hide the second.
    for at in positions_of(lower, _ASCII_LABELS if text.isascii() else _LABELS):
        found = _LABELLED.match(text, at)
        if found and _secret_value(found):
            starts.append(at)
    return matches_at(_LABELLED, text, starts)


def _secret_value(found: re.Match[str]) -> str:
    """Gives the value that follows a label, or an empty string if that is only prose."""
    value = (found["carried"] or found["value"]).rstrip(".,;:)")
    if _NO_VALUE.match(value) or value.lower() in _ORDINARY_WORDS:
        return ""
    has_letter = any(map(str.isalpha, value))
    has_digit = any(map(str.isdigit, value))
    if found["gap"]:  # Prose also runs on after a label, as in "the password sha256 hash".
        is_plain = re.fullmatch(r"[a-z\d./_-]+|[A-Z\d./_-]+", value)
        is_secret = bool(found["word"]) and has_letter and has_digit and not is_plain
    elif found["word"]:  # A password can be any word, where it is clearly given as one.
        is_odd = has_digit or not value.replace("-", "").isalpha() or value.count("-") > 1
        is_secret = is_odd or bool(found["sign"] or found["quote"])
    else:
        is_secret = len(value) >= 8 and has_letter and has_digit
    return value if is_secret else ""


def _mark_with_line_ends(found: re.Match[str]) -> str:
    return MARK + "\n" * found[0].count("\n")


def _with_value_marked(found: re.Match[str]) -> str:
    start = found.start("carried" if found["carried"] else "value") - found.start()
    end = start + len(_secret_value(found))
    return found[0][:start] + MARK + found[0][end:]
