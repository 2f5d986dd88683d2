"""Phone numbers, stored in E.164 and searched by their digits."""

import re
from typing import Any

from countersign.messages import _
from countersign.text import plain
from countersign.workspace.structure import Field
from countersign.workspace.values.conventions import BadValue, Conventions
from countersign.workspace.values.types.text import Textual

MIN_SEARCHED_DIGITS = 3  # fewer are in nearly every number


class Phone(Textual):
    name = "phone"
    label = _("phone")
    searched_as_written = False

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        import phonenumbers

        region = conventions.region
        try:
            number = phonenumbers.parse(plain(text), region)
        except phonenumbers.NumberParseException:
            raise BadValue(_("is not a phone number")) from None
        reason = phonenumbers.is_possible_number_with_reason(number)
        # A number that is too short keeps the 0 that is dialled at home, and then has a possible length.
        stray_zero = number.italian_leading_zero and not phonenumbers.is_valid_number(number)
        if reason != phonenumbers.ValidationResult.IS_POSSIBLE or stray_zero or re.search(r"[^\W\d]", text):
            raise BadValue(
                _("is not a whole phone number in {region}, nor one with a country code", region=region)
            )
        if number.extension or re.search(r"/ *\d{7}", plain(text)):
            raise BadValue(_("holds more than one number, or an extension"))
        return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)

    def search_text(self, item: Any) -> str:
        """Return the digits twice: as dialled from abroad, and as dialled at home."""
        import phonenumbers

        national = phonenumbers.format_number(
            phonenumbers.parse(item), phonenumbers.PhoneNumberFormat.NATIONAL
        )
        return f"{item[1:]} {phonenumbers.normalize_digits_only(national)}"

    def search_term(self, word: str, query: str) -> str | None:
        """Treat a number that is typed with spaces as one number."""
        digits = _digits(query) or _digits(word)
        return digits if len(digits) >= MIN_SEARCHED_DIGITS else None

    def filter_term(self, folded: str) -> str:
        return _digits(folded) or folded


def _digits(folded: str) -> str:
    """Return the digits to look for, or nothing if the text could not be part of a phone number."""
    if not re.fullmatch(r"[\d\s()+.-]+", folded):
        return ""
    return re.sub(r"^00(?=[1-9]\d{4})", "", re.sub(r"\D", "", folded))
