"""What people read, in their language. Messages are written in English, and `<language>.po` translates them."""

import gettext
from collections.abc import Iterable
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, Self, get_args

from babel import Locale
from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

Language = Literal["en", "ar"]  # a new language is its code here, and its .po file
LANGUAGES: tuple[Language, ...] = get_args(Language)

CATALOGS = Path(__file__).parent


class Message(str):
    """English text that can also be said in another language.

    Joining or formatting it as a string keeps only the English. Pass it to `_` as a name, or use `joined`.
    """

    singular: str
    plural: str | None
    names: dict[str, Any]

    def __new__(cls, singular: str, plural: str | None, names: dict[str, Any]) -> Self:
        template = singular if plural is None or names["count"] == 1 else plural
        message = super().__new__(cls, template.format_map(names))
        message.singular, message.plural, message.names = singular, plural, names
        return message

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.singular, self.plural, self.names

    def to(self, language: str) -> str:
        if language == "en":
            return str(self)
        translations = _translations(language)
        if self.plural is None:
            template = translations.gettext(self.singular)
        else:
            template = translations.ngettext(self.singular, self.plural, self.names["count"])
        return template.format_map({name: _placed(value, language) for name, value in self.names.items()})


class _Joined(Message):
    """Parts in a row, with a separator that is itself a message."""

    def __new__(cls, separator: str, parts: list[Any]) -> Self:
        message = str.__new__(cls, separator.join(map(str, parts)))
        message.names = {"separator": separator, "parts": parts}
        return message

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.names["separator"], self.names["parts"]

    def to(self, language: str) -> str:
        separator = translate(self.names["separator"], language)
        return separator.join(str(_placed(part, language)) for part in self.names["parts"])


class Stored(Message):
    """Text that was kept with its translations, for use as a name in another message."""

    def __new__(cls, text: str, translations: dict[str, str]) -> Self:
        message = str.__new__(cls, translations.get("en", text))
        message.names = {"text": text, "translations": translations}
        return message

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.names["text"], self.names["translations"]

    def to(self, language: str) -> str:
        return str(_placed(self.names["translations"].get(language, self.names["text"]), language))


def _(text: str, /, **names: Any) -> Message:
    """Mark `text` for translation, and fill in its `{names}`."""
    return Message(text, None, names)


def ngettext(singular: str, plural: str, count: int, /, **names: Any) -> Message:
    """Mark a message whose wording depends on `{count}`."""
    return Message(singular, plural, {"count": count, **names})


def joined(parts: Iterable[Any], separator: str = " ") -> Message:
    """Put sentences or names one after another. Empty ones are left out."""
    return _Joined(separator, [part for part in parts if part != "" and part is not None])


def listed(parts: Iterable[Any]) -> Message:
    """Join names with the language's own comma."""
    return joined(parts, _(", "))


def translate(text: str, language: str) -> str:
    """Say a message in that language. Any other text, such as a custom tool's, stays as it is."""
    return text.to(language) if isinstance(text, Message) else text


@cache
def is_right_to_left(language: str) -> bool:
    return Locale.parse(language).text_direction == "rtl"


@cache
def catalog(language: str) -> Catalog:
    with (CATALOGS / f"{language}.po").open("rb") as source:
        return read_po(source, abort_invalid=True)


@cache
def _translations(language: str) -> gettext.GNUTranslations:
    compiled = BytesIO()
    write_mo(compiled, catalog(language))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)


def _placed(value: Any, language: str) -> Any:
    """Prepare a name for its place in a sentence.

    In right-to-left text a name is isolated, or "#42 Acme, Inc." would be laid out as ".Acme, Inc 42#".
    """
    if isinstance(value, Message):
        return value.to(language)
    if isinstance(value, str) and value and is_right_to_left(language):
        return f"\N{FIRST STRONG ISOLATE}{value}\N{POP DIRECTIONAL ISOLATE}"
    return value
