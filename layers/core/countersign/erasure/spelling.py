"""Find a value in text however it is spelled there, and blot it out.

Text and values are compared as their bare letters and digits. So case, accents, Arabic marks, direction marks,
spacing, punctuation and escapes do not count: "+966 50-123 4567" is "966501234567".
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from string import ascii_lowercase, ascii_uppercase

from countersign.text import fold

MARK = "[erased]"
LEAST_BEFORE_A_CUT = 8  # letters of a value that must be left, for a shortened copy to count as the value

Span = tuple[int, int]

_CUT = "…"  # what `text.shorten` ends with
_ESCAPE = re.compile(r"\\+u([0-9a-fA-F]{4})|\\+[nrt]|%(20|2B|40)")
_UNIT = re.compile(f"{re.escape(MARK)}|{_ESCAPE.pattern}|.", re.DOTALL)
_ASCII_LOWER = bytes.maketrans(ascii_uppercase.encode(), ascii_lowercase.encode())
_ASCII_GAPS = bytes(code for code in range(128) if not chr(code).isalnum())
# Arabic joins "and", "to", "with" and the like to the name that follows.
_JOINED_PARTICLE = re.compile("[وف]?[بلك]?")
_ADDRESS_BEFORE, _ADDRESS_AFTER = re.compile(r"\w\.$"), re.compile(r"[.-]\w")


class _Letters(dict[int, str]):
    """For `str.translate`: each character's bare letters, worked out when it is first met."""

    def __missing__(self, code: int) -> str:
        parts = unicodedata.normalize("NFKD", fold(chr(code)))
        self[code] = _CUT if chr(code) == _CUT else "".join(filter(str.isalnum, parts))
        return self[code]


_LETTERS = _Letters()


def bare(text: str) -> str:
    """Return the text's letters and digits, and the marks that show where it was cut short."""
    if "\\" in text or "%" in text:
        text = _ESCAPE.sub(_unescaped, text)
    if text.isascii():
        return text.encode().translate(_ASCII_LOWER, _ASCII_GAPS).decode()
    return text.translate(_LETTERS)


class Terms:
    """Values to look for. Each counts only as whole words, so "Ali Hassan" is not found in "Khali Hassani"."""

    def __init__(self, values: Iterable[str]) -> None:
        self._is_address = {letters: "@" in value for value in values if (letters := bare(value))}
        self.longest = max(map(len, self._is_address), default=0)

    def may_be_among(self, letters: str) -> bool:
        """A quick test of `bare` text, which has no false negatives."""
        length = LEAST_BEFORE_A_CUT if _CUT in letters else None
        return any(term[:length] in letters for term in self._is_address)

    def are_in(self, text: str) -> bool:
        return any(self._spans(text))

    def blot(self, text: str) -> str:
        """Return the text with `MARK` in place of each value. Doing so again changes nothing."""
        kept, position = [], 0
        for start, end in sorted(self._spans(text)):
            if start >= position:
                kept += [text[position:start], MARK]
            position = max(position, end)
        return "".join([*kept, text[position:]])

    def _spans(self, text: str) -> Iterator[Span]:
        if not self.may_be_among(bare(text)):
            return
        reading = _Reading(text)
        for term, is_address in self._is_address.items():
            for first, last in _occurrences(term, reading.letters):
                if span := reading.whole_words(first, last, is_address=is_address):
                    yield span


class _Reading:
    """A text's bare letters, with the place in the text of each."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._places: list[Span] = []
        self._starts_word: list[bool] = []
        letters, in_word = [], False
        for unit in _UNIT.finditer(text):
            character = " " if unit[0] == MARK else _ESCAPE.sub(_unescaped, unit[0])
            if in_word and (unicodedata.category(character) == "Mn" or character == "\N{ARABIC TATWEEL}"):
                self._places[-1] = self._places[-1][0], unit.end()
                continue
            own = "|" if unit[0] == MARK else character.translate(_LETTERS)  # no value reaches into a mark
            for letter in own:
                letters.append(letter)
                self._places.append(unit.span())
                self._starts_word.append(not (in_word and letter.isalnum()))
                in_word = letter.isalnum()
            in_word = in_word and bool(own)
        self.letters = "".join(letters)
        self._starts_word.append(True)

    def whole_words(self, first: int, last: int, *, is_address: bool) -> Span | None:
        """Return where these letters are in the text, unless they are only part of a word or of an address."""
        start, end = self._places[first][0], self._places[last][1]
        if not (self._starts_word[last + 1] and _JOINED_PARTICLE.fullmatch(self._word_before(first))):
            return None
        before, after = self._text[max(start - 2, 0) : start], self._text[end : end + 2]
        if is_address and (_ADDRESS_BEFORE.search(before) or _ADDRESS_AFTER.match(after)):
            return None
        return start - (self.letters[first].isdigit() and before.endswith(("+", "#"))), end

    def _word_before(self, index: int) -> str:
        """Return the letters, up to three, by which this one's word begins before it."""
        first = index
        while not self._starts_word[first] and index - first < 3:
            first -= 1
        return self.letters[first:index]


def _occurrences(term: str, letters: str) -> Iterator[tuple[int, int]]:
    """Yield the first and last letter of each copy of the term, whole or cut short."""
    opening, first = term[:LEAST_BEFORE_A_CUT], -1
    while (first := letters.find(opening, first + 1)) >= 0:
        copy = letters[first : first + len(term)]
        uncut, cut, _rest = copy.partition(_CUT)
        if copy == term or (cut and term.startswith(uncut)):
            yield first, first + len(uncut) - 1


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else " "
