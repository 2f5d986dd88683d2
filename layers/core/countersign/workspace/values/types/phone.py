"""Phone numbers, stored in E.164 with any extension after it, and searched by their digits."""

import re
from typing import Any

from countersign.messages import _
from countersign.text import plain
from countersign.workspace.structure import Field
from countersign.workspace.values.conventions import BadValue, Conventions
from countersign.workspace.values.numbers import is_rounded
from countersign.workspace.values.types.text import Textual

MIN_SEARCHED_DIGITS = 3  # fewer are in nearly every number

_STORED = re.compile(r"(\+[0-9]+)( ext\. [0-9]+)?")
_WRAPPING = re.compile(r"""^(?:tel:|callto:|'|=?"(?=.*"$))|"$""", re.IGNORECASE)
_EXTENSION = re.compile(
    r"[ ,;]*(?:\(?(?:ext(?:ension|n)?|x|تحويلة|تحويله|داخلي)[.:=]?|#) ?(\d{1,10})\)?$", re.IGNORECASE
)


class Phone(Textual):
    name = "phone"
    label = _("phone")
    searched_as_written = False
    tells_apart = True

    def parse(self, field: Field, text: str, conventions: Conventions) -> str:
        import phonenumbers

        region, text = conventions.region, _WRAPPING.sub("", plain(text))
        if is_rounded(text):
            raise BadValue(_("has lost digits, because a spreadsheet rounded it as a number"))
        extension = _EXTENSION.search(text)
        text = text[: extension.start()] if extension else text
        try:
            number = phonenumbers.parse(text, region, keep_raw_input=True)
        except phonenumbers.NumberParseException:
            raise BadValue(_("is not a phone number")) from None
        reason = phonenumbers.is_possible_number_with_reason(number)
        # A number that is too short keeps the 0 that is dialled at home, and then has a possible length. So may
        # another country's, so one without a country code needs the length of a mobile or a landline.
        presumed = number.country_code_source == phonenumbers.CountryCodeSource.FROM_DEFAULT_COUNTRY
        usual = phonenumbers.is_possible_number_for_type(
            number, phonenumbers.PhoneNumberType.FIXED_LINE_OR_MOBILE
        )
        doubtful = number.italian_leading_zero or (presumed and not usual)
        unreal = doubtful and not phonenumbers.is_valid_number(number)
        if reason != phonenumbers.ValidationResult.IS_POSSIBLE or unreal or re.search(r"[^\W\d]", text):
            raise BadValue(
                _("is not a whole local phone number, nor one with a country code"),
                region=region,
            )
        if number.extension or re.search(r"/ *\d{7}", text):
            raise BadValue(_("holds more than one number"))
        whole = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
        return f"{whole} ext. {extension[1]}" if extension else whole

    def could_hold(self, field: Field, stored: Any, conventions: Conventions) -> bool:
        """Stored numbers outlast the rules for typed ones: release 1 took some that are now refused."""
        import phonenumbers

        try:
            return bool((found := _STORED.fullmatch(str(stored))) and phonenumbers.parse(found[1]))
        except phonenumbers.NumberParseException:
            return False

    def search_text(self, item: Any) -> str:
        """Return the digits twice: as dialled from abroad, and as dialled at home."""
        import phonenumbers

        whole, _mark, extension = item.partition(" ext. ")
        national = phonenumbers.format_number(
            phonenumbers.parse(whole), phonenumbers.PhoneNumberFormat.NATIONAL
        )
        return f"{whole[1:]} {phonenumbers.normalize_digits_only(national)} {extension}".strip()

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
