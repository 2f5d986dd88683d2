"""Text, and the kinds of text that have a form: email addresses and web addresses."""

import re
from typing import Any
from urllib.parse import urlsplit

from countersign.messages import _
from countersign.text import fold_name, plain
from countersign.workspace.limits import MAX_LONG_TEXT
from countersign.workspace.structure import Field
from countersign.workspace.values.conventions import BadValue, Conventions
from countersign.workspace.values.key_encoding import prefix_range, text_key
from countersign.workspace.values.types.base import EQUALITY_OPERATORS, RANGE_OPERATORS, FieldType

_EMAIL = re.compile(r"[^@\s,;<>]+@[^@\s,;<>.]+(\.[^@\s,;<>.]+)+")
_NAMED_EMAIL = re.compile(r'(?:"[^"]*" ?|[^<>@"]*)<([^<>]+)>[,;]?')
_SHARED_SITE = (
    r"^([a-z]+\.)?(linkedin\.com|facebook\.com|instagram\.com|twitter\.com|x\.com|tiktok\.com|youtube\.com|github\.com"
    r"|google\.com|goo\.gl|bit\.ly|linktr\.ee|wa\.me|t\.me|salla\.sa|snapchat\.com|medium\.com)/"
)
_PLAIN_EMAIL = re.compile(r"[\w.+'-]+@[\w-]+(\.[\w-]+)+")


class Textual(FieldType):
    """The base of types whose values are compared and searched as folded text."""

    operators = (*EQUALITY_OPERATORS, *RANGE_OPERATORS, "contains", "starts_with")
    searchable = True
    searched_as_written = True

    def key(self, item: Any) -> bytes:
        return text_key(fold_name(item))

    def search_text(self, item: Any) -> str:
        return fold_name(item)


class Text(Textual):
    name = "text"
    label = _("text")
    accepts_any_text = True

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        return text


class LongText(Text):
    name = "long_text"
    label = _("long text")
    max_length = MAX_LONG_TEXT


class Email(Textual):
    name = "email"
    label = _("email")
    tells_apart = True

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        address = re.sub("(?i)^mailto:", "", _unwrapped(plain(text)))
        if not _EMAIL.fullmatch(address):
            raise BadValue(_("is not an email address"))
        return address

    def recognizes(self, cell: str) -> bool:
        return bool(_PLAIN_EMAIL.fullmatch(cell))


class Url(Textual):
    name = "url"
    label = _("url")
    tells_apart = True

    def likeness_sql(self, key: str, text: str) -> str:
        """The domain, or the whole address on a site that many people share."""
        address = f"rtrim(regexp_replace({text}, '^https?://(www\\.)?', ''), '/')"
        return f"CASE WHEN {address} ~ '{_SHARED_SITE}' THEN {address} ELSE substring({address} FROM '^[^/?#:]+') END"

    def alike_keys(self, item: Any) -> list[tuple[bytes, bytes]]:
        address = re.sub(r"^https?://(www\.)?", "", fold_name(item)).rstrip("/")
        start = address if re.search(_SHARED_SITE, address) else re.split("[/?#:]", address)[0]
        return [
            prefix_range(f"{scheme}://{www}{start}") for scheme in ("http", "https") for www in ("", "www.")
        ]

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        text = text[1:-1] if text.startswith("<") and text.endswith(">") else text
        address = text if "://" in text else f"https://{text}"
        try:
            parts = urlsplit(address)
            valid = parts.scheme in ("http", "https") and "." in (parts.hostname or "") and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"\s", text) or "@" in parts.netloc:
            raise BadValue(_("is not an http or https address"))
        return address


def _unwrapped(text: str) -> str:
    """Take an address out of `Sara Ali <sara@example.com>`, as mail programs copy it."""
    return wrapped[1].strip() if (wrapped := _NAMED_EMAIL.fullmatch(text)) else text
