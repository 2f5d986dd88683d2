"""Text, and the kinds of text that have a form: email addresses and web addresses."""

import re
from typing import Any
from urllib.parse import urlsplit

from countersign.messages import _
from countersign.text import fold, plain
from countersign.workspace.limits import MAX_LONG_TEXT
from countersign.workspace.structure import Field
from countersign.workspace.values.conventions import BadValue, Conventions
from countersign.workspace.values.key_encoding import text_key
from countersign.workspace.values.types.base import EQUALITY_OPERATORS, RANGE_OPERATORS, FieldType

_EMAIL = re.compile(r"[^@\s,;<>]+@[^@\s,;<>.]+(\.[^@\s,;<>.]+)+")
_PLAIN_EMAIL = re.compile(r"[\w.+'-]+@[\w-]+(\.[\w-]+)+")


class Textual(FieldType):
    """The base of types whose values are compared and searched as folded text."""

    operators = (*EQUALITY_OPERATORS, *RANGE_OPERATORS, "contains", "starts_with")
    searchable = True
    searched_as_written = True

    def key(self, item: Any) -> bytes:
        return text_key(fold(item))

    def search_text(self, item: Any) -> str:
        return fold(item)


class Text(Textual):
    name = "text"
    label = _("text")
    accepts_any_text = True

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        return text


class LongText(Text):
    name = "long_text"
    label = _("long_text")
    max_length = MAX_LONG_TEXT


class Email(Textual):
    name = "email"
    label = _("email")

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        address = plain(text).removeprefix("mailto:")
        if not _EMAIL.fullmatch(address):
            raise BadValue(_("is not an email address"))
        return address

    def recognizes(self, cell: str) -> bool:
        return bool(_PLAIN_EMAIL.fullmatch(cell))


class Url(Textual):
    name = "url"
    label = _("url")

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        address = text if "://" in text else f"https://{text}"
        try:
            parts = urlsplit(address)
            valid = parts.scheme in ("http", "https") and "." in (parts.hostname or "") and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"\s", text) or "@" in parts.netloc:
            raise BadValue(_("is not an http or https address"))
        return address
