"""A value has three forms: as given, as stored in a record's document, and as shown."""

import re
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from countersign.errors import Invalid
from countersign.text import fold, plain
from countersign.workspace import names
from countersign.workspace.limits import MAX_LONG_TEXT, MAX_TEXT
from countersign.workspace.structure import Field
from countersign.workspace.values.conventions import BadValue, Conventions
from countersign.workspace.values.dates import read_date, read_datetime
from countersign.workspace.values.numbers import canonical, read_number, spelling

__all__ = ["BadValue", "Conventions", "parse", "read", "show"]

_TRUTHS = {
    **dict.fromkeys(["true", "yes", "y", "1", "on", "✓", "✔", "نعم", "صح", "صحيح", "صواب"], True),
    **dict.fromkeys(["false", "no", "n", "0", "off", "✗", "لا", "خطا", "خاطي"], False),
}
_EMAIL = re.compile(r"[^@\s,;<>]+@[^@\s,;<>.]+(\.[^@\s,;<>.]+)+")


def parse(field: Field, given: Any, conventions: Conventions) -> Any:
    """The stored form, or None for an empty value. The error names the field and the value."""
    try:
        return read(field, given, conventions)
    except BadValue as fault:
        raise Invalid("invalid_value", f"{field.name}: {names.quoted(given)} {fault}.").in_arabic(
            f"القيمة {names.quoted(given)} لا تناسب الحقل {field.name}. {fault.arabic_advice}".strip()
        ) from None


def read(field: Field, given: Any, conventions: Conventions) -> Any:
    if given is None or given == [] or (isinstance(given, str) and not given.strip()):
        return None
    if field.type == "multi_select":
        return _options(field, given)
    if isinstance(given, dict | list):
        raise BadValue("is not a single value")
    text = str(given).lower() if isinstance(given, bool) else str(given).strip()
    limit = MAX_LONG_TEXT if field.type == "long_text" else MAX_TEXT
    if len(text) > limit:
        raise BadValue(f"is longer than {limit:,} characters")
    match field.type:
        case "text" | "long_text":
            return text
        case "percent" if (spelled := spelling(text)) and spelled.unit not in ("", "%"):
            raise BadValue("is money, not a percentage")
        case "number" | "currency" | "percent":
            return canonical(read_number(text, conventions, field.currency), field.currency)
        case "boolean":
            return _truth(text)
        case "date":
            return read_date(text, conventions).isoformat()
        case "datetime":
            return read_datetime(text, conventions).isoformat(timespec="microseconds")
        case "select":
            return _option(field, text)
        case "email":
            return _email(text)
        case "phone":
            return _phone(text, conventions.region)
        case "url":
            return _url(text)


def show(field: Field, stored: Any, conventions: Conventions) -> Any:
    if stored is None:
        return None
    match field.type:
        case "select":
            return next((option.name for option in field.options if option.id == stored), None)
        case "multi_select":
            return [option.name for option in field.options if option.id in stored]
        case "datetime":
            return datetime.fromisoformat(stored).astimezone(conventions.now.tzinfo).isoformat()
        case _:
            return stored


def _truth(text: str) -> bool:
    if fold(text) not in _TRUTHS:
        raise BadValue("is not true or false")
    return _TRUTHS[fold(text)]


def _option(field: Field, name: str) -> str:
    found = names.matching(name, field.options)
    if len(found) != 1:
        choices = names.listing([option.name for option in found or field.options])
        raise BadValue(f"{'could be any' if found else 'is not one'} of these options: {choices}")
    return found[0].id


def _options(field: Field, given: Any) -> list[str] | None:
    if not isinstance(given, list):
        whole = names.matching(str(given), field.options)
        given = [given] if whole else re.split("[,;،؛|\n]", str(given))
    return sorted({_option(field, name) for name in set(map(str, given)) if name.strip()}) or None


def _email(text: str) -> str:
    address = plain(text).removeprefix("mailto:")
    if not _EMAIL.fullmatch(address):
        raise BadValue("is not an email address")
    return address


def _phone(text: str, region: str) -> str:
    import phonenumbers

    try:
        number = phonenumbers.parse(plain(text), region)
    except phonenumbers.NumberParseException:
        raise BadValue("is not a phone number") from None
    reason = phonenumbers.is_possible_number_with_reason(number)
    # A number that is too short keeps the 0 that is dialled at home, and then has a possible length.
    stray_zero = number.italian_leading_zero and not phonenumbers.is_valid_number(number)
    if reason != phonenumbers.ValidationResult.IS_POSSIBLE or stray_zero or re.search(r"[^\W\d]", text):
        raise BadValue(f"is not a whole phone number in {region}, nor one with a country code")
    if number.extension or re.search(r"/ *\d{7}", plain(text)):
        raise BadValue("holds more than one number, or an extension")
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def _url(text: str) -> str:
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        valid = parts.scheme in ("http", "https") and "." in (parts.hostname or "") and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"\s", text) or "@" in parts.netloc:
        raise BadValue("is not an http or https address")
    return text if "://" in text else f"https://{text}"
