"""Redact a row, or a JSON document in it, without breaking the program that reads it."""

import re
from typing import Any

from countersign.erasure.people import Person
from countersign.erasure.spelling import MARK, Terms, bare
from countersign.workspace.structure import ID

# The columns and keys that hold the program's own words. A person called "Not Found" must not damage `not_found`.
_PROGRAM_KEYS = re.compile(
    r"""(.*_)?(id|type|kind|status|tool|code|hash|mode|slug|reference|bucket|source|level|tier)
    | role | action | op | match | direction | language | event | progress | directive | cardinality | currency
    | outcome | receiver | secret | timezone | stopped_by | agent | via | model | engine | access | environment""",
    re.VERBOSE,
)
_PROGRAM_WORD = re.compile(r"[\w.:/-]*", re.ASCII)
_PROGRAM_KEY = re.compile(r"[a-z_]+")
_ID_OR_MOMENT = re.compile(ID.pattern + r"|[0-9a-f]{64}|\d{4}-\d\d-\d\dT[\d:.+Z-]+")
_VALUES_KEYS = ("values", "expected", "stored", "matched", "data")
# By a value's shape, one of the same type that is nobody's.
_STAND_INS = {
    r"https?://.+": "https://erased.invalid",
    r".+@.+": "erased@erased.invalid",
    r"[+0].+": "+12025550100",
    r"\d+": "-1",
}


class Redactor:
    """Removes the terms wherever they are, and the person's other values from the parts that are about them."""

    def __init__(self, person: Person, terms: Terms) -> None:
        self._person, self._terms = person, terms
        self._references = {record.reference for record in person.records}
        self._titles = set(map(bare, person.titles))

    def redacted(self, value: Any, key: str = "", *, about: bool = False) -> Any:
        """`key` is the value's column or key, and `about` says that what encloses it names the person."""
        match value:
            case str():
                return self._text(value, key)
            case list():
                return [self.redacted(item, key, about=about) for item in value]
            case dict():
                return self._object(value, key, about=about or self._names_person(value))
        return value

    def _text(self, text: str, key: str) -> str:
        if _ID_OR_MOMENT.fullmatch(text) or (_PROGRAM_KEYS.fullmatch(key) and _PROGRAM_WORD.fullmatch(text)):
            return text
        return self._terms.blot(text)

    def _object(self, found: dict[str, Any], key: str, *, about: bool) -> dict[str, Any]:
        redacted = {}
        for name, value in found.items():
            new_name = name if _PROGRAM_KEY.fullmatch(name) else self._text(name, "")
            if name == "value" and "op" in found:
                redacted[name] = self._operand(value)
            elif not _is_field_value(found, key, name):
                is_tool = name == "name" and "arguments" in found
                redacted[new_name] = self.redacted(value, "tool" if is_tool else name, about=about)
            elif self._is_theirs(value, about=about):
                redacted[new_name] = MARK
            else:
                redacted[new_name] = self.redacted(value, about=about)
        return redacted

    def _operand(self, value: Any) -> Any:
        """A filter on a phone number must still hold one, or its view, rule or trigger could not be evaluated."""
        if isinstance(value, list):
            return list(map(self._operand, value))
        redacted = self.redacted(value)
        if redacted != MARK:
            return redacted
        return next((stand_in for shape, stand_in in _STAND_INS.items() if re.fullmatch(shape, value)), MARK)

    def _is_theirs(self, value: Any, *, about: bool) -> bool:
        if value is None or isinstance(value, bool):
            return False
        if isinstance(value, dict) and value.keys() == {"file", "name"}:  # an attachment, as it is shown
            return bare(f"{value['file']}/{value['name']}") in self._person.values
        is_phone = isinstance(value, int) and self._terms.are_in(str(value))
        return is_phone or (about and bare(str(value)) in self._person.values)

    def _names_person(self, found: dict[str, Any]) -> bool:
        """Return whether this is the person's record as a tool gives it, or a call, write or draft that names it."""
        held = (
            value
            for key, part in found.items()
            if isinstance(part, dict)
            for name, value in part.items()
            if _is_field_value(part, key, name)
        )
        named = [found.get("label"), found.get("record"), found.get("entity_id"), *held]
        texts = {text for text in named if isinstance(text, str)}
        is_numbered = bool(texts & self._references) and not self._titles.isdisjoint(map(bare, texts))
        return is_numbered or bool(texts & self._person.record_ids) or any(map(self._terms.are_in, texts))


def _is_field_value(holder: dict[str, Any], key: str, name: str) -> bool:
    """A record's values are kept by field name under one of a few keys, or by field id, or as a card's row."""
    is_card_row = "field" in holder and name in ("before", "after")
    return key in _VALUES_KEYS or is_card_row or bool(ID.fullmatch(name))
