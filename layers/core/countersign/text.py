"""Text as it enters the system, and the folding that makes spellings of one name equal."""

import hashlib
import json
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from countersign.errors import Malformed
from countersign.messages import Language

MAX_JSON_DEPTH = 32
MAX_NUMBER_CHARACTERS = 100

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ARABIC_LETTER = re.compile("[\u0621-\u064a]")
_DIGITS = str.maketrans("٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹", "0123456789" * 2)
_INVISIBLE = re.compile("[\u061c\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_TASHKEEL_AND_TATWEEL = re.compile("[\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed]")
_LETTER_VARIANTS = str.maketrans("أإآٱىیئؤةک", "اااايييوهك")


def plain(text: str) -> str:
    """Text with Western digits, single spaces and no invisible direction marks."""
    return " ".join(_INVISIBLE.sub("", text).translate(_DIGITS).split())


def fold(text: str) -> str:
    """The form in which names are matched: case, Arabic marks and letter variants do not count."""
    if text.isascii():
        return " ".join(text.lower().split())
    composed = unicodedata.normalize("NFKC", text).casefold()
    return plain(_TASHKEEL_AND_TATWEEL.sub("", composed).translate(_LETTER_VARIANTS))


def caseless(text: str) -> str:
    """The form in which values must be unique. Unlike `fold`, it tells علي from على."""
    return unicodedata.normalize("NFC", text).casefold()


def language_of(message: str, default: Language) -> Language:
    """The script of most of its words, so that one quoted name does not decide."""
    words = [word for word in message.split() if any(map(str.isalpha, word))]
    arabic = sum(bool(_ARABIC_LETTER.search(word)) for word in words)
    if not words:
        return default
    if 2 * arabic == len(words):
        return "ar" if _ARABIC_LETTER.search(words[0]) else "en"
    return "ar" if 2 * arabic > len(words) else "en"


def language_of_request(message: str, default: Language) -> Language:
    """In a request that opens in Arabic, capitalised words are names of objects and records, and do not count."""
    words = message.split()
    if words and _ARABIC_LETTER.search(words[0]):
        message = " ".join(word for word in words if not word[0].isupper())
    return language_of(message, default)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def storable(text: str) -> str:
    """For a model's prose, which cannot be sent back to be corrected."""
    return _UNSTORABLE.sub("\ufffd", text)


def check_text(text: str) -> None:
    if found := _UNSTORABLE.search(text):
        fault = "a NUL character" if found[0] == "\x00" else "a lone surrogate"
        raise Malformed("invalid_text", f"The text contains {fault}, which cannot be stored.")


def load_json(source: str | bytes) -> Any:
    """Parse untrusted JSON. A number that a float would round is kept as its text."""
    try:
        value = json.loads(
            source, parse_int=_integer, parse_float=_exact_float, parse_constant=_refuse_constant
        )
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Malformed("malformed_json", f"This is not valid JSON: {error}.") from None
    _check_value(value, depth=0)
    return value


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def _number(text: str) -> Decimal:
    if len(text) <= MAX_NUMBER_CHARACTERS:
        with suppress(InvalidOperation):
            return Decimal(text)
    raise ValueError(f"a number is out of range, or longer than {MAX_NUMBER_CHARACTERS} characters")


def _integer(text: str) -> int:
    return int(_number(text))


def _exact_float(text: str) -> float | str:
    return float(text) if _number(text) == Decimal(repr(float(text))) else text


def _too_deep() -> Malformed:
    return Malformed("malformed_json", f"The JSON is nested more than {MAX_JSON_DEPTH} levels deep.")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


def _check_value(value: Any, depth: int) -> None:
    if depth > MAX_JSON_DEPTH:
        raise _too_deep()
    if isinstance(value, str):
        check_text(value)
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_value(item, depth + 1)
