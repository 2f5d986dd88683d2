"""Text as it enters the system, and the folding that makes spellings of one name equal."""

import hashlib
import json
import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Any

from countersign.errors import Malformed
from countersign.messages import Language, _

MAX_JSON_DEPTH = 32
MAX_NUMBER_CHARACTERS = 100

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ARABIC_LETTER = re.compile("[\u0621-\u064a]")
_DIGITS = str.maketrans("٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹", "0123456789" * 2)
_INVISIBLE = re.compile("[\u061c\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_TASHKEEL_AND_TATWEEL = re.compile("[\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed]")
_LETTER_VARIANTS = str.maketrans("أإآٱىیئؤةک", "اااايييوهك")
_ACCENTS = re.compile("[\u0300-\u0337\u0339-\u036f]")  # not the stroke of ≠
_TYPED_AS = str.maketrans("øłđðħı‘’‚‛ʻʼ′“”„‟«»‐‒–—―−", "olddhi" + "'" * 7 + '"' * 6 + "-" * 6) | {
    ord("æ"): "ae",
    ord("œ"): "oe",
    ord("þ"): "th",
}
_SPACE_IN_A_NAME = re.compile("(?<=عبد) (?=ال)|(?<=ابو) (?=[\u0621-\u064a])")


def plain(text: str) -> str:
    """Return the text with Western digits, single spaces and no invisible direction marks."""
    return " ".join(_INVISIBLE.sub("", text).translate(_DIGITS).split())


def fold(text: str) -> str:
    """Return the form in which words are read: case, Arabic marks and letter variants do not count."""
    if text.isascii():
        return " ".join(text.lower().split())
    composed = unicodedata.normalize("NFKC", text).casefold()
    return plain(_TASHKEEL_AND_TATWEEL.sub("", composed).translate(_LETTER_VARIANTS))


def fold_name(text: str) -> str:
    """Return the form in which names are matched, searched and sorted.

    Beyond `fold`, accents and the shapes of quotes and dashes do not count, nor does the space in عبد الله.
    Stored keys hold this form, so a change to it needs a migration that rebuilds them.
    """
    if (folded := fold(text)).isascii():
        return folded
    bare = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", folded)))
    return _SPACE_IN_A_NAME.sub("", " ".join(bare.translate(_TYPED_AS).split()))


def search_patterns(text: str) -> list[str]:
    """Return a regular expression for each word, which finds in unfolded text what `fold_name` would make equal.

    Python and PostgreSQL read them alike, whatever the database's locale.
    """
    marks = f"[{_TASHKEEL_AND_TATWEEL.pattern[1:-1]}{_ACCENTS.pattern[1:-1]}]*"
    words = ([letter for letter in word if fold_name(letter)] for word in plain(text).split())
    return [marks.join(map(_any_spelling, word)) for word in words if word]


def _any_spelling(letter: str) -> str:
    spellings = sorted({letter, *_spellings().get(fold_name(letter), ())})
    either = "[" + "".join(f"\\U{ord(spelling):08x}" for spelling in spellings) + "]"
    return f"{either}?" if letter == "," else either  # 76,000 is stored as 76000


@cache
def _spellings() -> dict[str, list[str]]:
    """Return the characters of the Latin, Greek, Cyrillic and Arabic scripts by what they fold to."""
    found = defaultdict(list)
    for letter in map(chr, [*range(0x21, 0x700), *range(0x1E00, 0x2040)]):
        found[fold_name(letter)].append(letter)
    return found


def caseless(text: str) -> str:
    """Return the form in which values must be unique. Unlike `fold`, it tells علي from على."""
    return unicodedata.normalize("NFC", text).casefold()


def language_of(message: str, default: Language) -> Language:
    """Return the language of most of the words, so that one quoted name does not decide.

    Only Arabic is told by its script. Other text is in the person's own language, or in English if that is Arabic.
    """
    words = [word for word in message.split() if any(map(str.isalpha, word))]
    if not words:
        return default
    arabic = sum(bool(_ARABIC_LETTER.search(word)) for word in words)
    if 2 * arabic > len(words) or (2 * arabic == len(words) and _ARABIC_LETTER.search(words[0])):
        return "ar"
    return "en" if default == "ar" else default


def language_of_request(message: str, default: Language, chosen: str | None = None) -> Language:
    """Return a request's language. If it opens in Arabic, capitalised words are names, and do not count.

    From a client whose `chosen` language is Arabic, any Arabic word decides: the rest are names and values.
    """
    if chosen == "ar" and _ARABIC_LETTER.search(message):
        return "ar"
    words = message.split()
    if words and _ARABIC_LETTER.search(words[0]):
        message = " ".join(word for word in words if not word[0].isupper())
    return language_of(message, default)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def storable(text: str) -> str:
    """Replace what PostgreSQL cannot store. This is for a model's prose, which cannot be sent back."""
    return _UNSTORABLE.sub("\ufffd", text)


def check_text(text: str) -> None:
    if found := _UNSTORABLE.search(text):
        if found[0] == "\x00":
            raise Malformed("invalid_text", _("The text contains a NUL character, which cannot be stored."))
        raise Malformed("invalid_text", _("The text contains a lone surrogate, which cannot be stored."))


def load_json(source: str | bytes) -> Any:
    """Parse untrusted JSON. A number that a float would round is kept as its text."""
    try:
        value = json.loads(
            source, parse_int=_integer, parse_float=_exact_float, parse_constant=_refuse_constant
        )
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Malformed("malformed_json", _("This is not valid JSON: {reason}.", reason=str(error))) from None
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
    return Malformed(
        "malformed_json", _("The JSON is nested more than {limit} levels deep.", limit=MAX_JSON_DEPTH)
    )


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
