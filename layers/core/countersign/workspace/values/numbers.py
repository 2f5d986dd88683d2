"""Numbers as people type them, read exactly."""

import re
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from countersign.messages import _
from countersign.text import fold
from countersign.workspace.limits import MAX_DIGITS
from countersign.workspace.values.conventions import BadValue, Conventions

_SHAPE = re.compile(r"(?P<before>[^\d.,]*)(?P<digits>[\d.,'٫٬ ]*\d)(?P<after>\D*)")
_SCIENTIFIC = re.compile(r"[-+]?\d+([.,]\d+)?e[-+]?\d{1,4}")
_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+(0?[7-9]|[12]\d)")
_GROUPED = re.compile(r"\d*|[1-9]\d{0,2}([.,'٬ ])(\d{2,3}\1)*\d{3}")
_SYMBOLS = str.maketrans("−–٪’،", "--%',")
_SCALE = re.compile(r" ?(k|thousand|million|billion|الف|الاف|مليون|ملايين|مليار)\b")
_ZEROS = {
    **dict.fromkeys(["k", "thousand", "الف", "الاف"], 3),
    **dict.fromkeys(["million", "مليون", "ملايين"], 6),
    **dict.fromkeys(["billion", "مليار"], 9),
}
_CURRENCY_WORDS = {
    "ريال riyal riyals ﷼": "SAR QAR OMR YER",
    "sr \u20c1 ريالسعودي": "SAR",
    "درهم dirham dirhams dh dhs": "AED MAD",
    "دينار dinar dinars": "KWD BHD JOD IQD TND DZD LYD",
    "kd": "KWD",
    "جنيه": "EGP GBP SDG",
    "دولار dollar dollars": "USD CAD AUD",
    "يورو euro euros": "EUR",
}
_DOTTED_SIGN = re.compile(r"(?<=[\u0621-\u064a])\.|(?<=[a-z])\.(?!\d)")


class Spelling(NamedTuple):
    negative: bool
    digits: str  # with their separators
    zeros: int  # that a word such as "million" stands for
    unit: str  # "%", a currency's sign, or nothing


def read_number(text: str, conventions: Conventions, currency: str | None = None) -> Decimal:
    """Read a number, with any grouping, Arabic digits, accounting negative, or currency or percent sign."""
    if text.isascii() and text.isdigit() and len(text) <= MAX_DIGITS:  # most cells of a large import
        return Decimal(text)
    mark: str = conventions.decimal_mark
    if _SCIENTIFIC.fullmatch(folded := fold(text)) and {".", ","} & set(folded) <= {mark}:
        return Decimal(folded.replace(",", "."))
    if not (spelled := spelling(text)):
        raise BadValue(_("is not a number"))
    if currency and spelled.unit and currency not in currencies(spelled.unit):
        raise BadValue(_("is not in {currency}, the field's currency", currency=currency))
    mark = "٫" if "٫" in spelled.digits else mark
    whole, _mark, fraction = spelled.digits.partition(mark)
    if not _GROUPED.fullmatch(whole) or not re.fullmatch(r"\d*", fraction):
        raise BadValue(_('is not a number with "{mark}" as its decimal mark', mark=mark))
    whole = re.sub(r"\D", "", whole)
    return Decimal(f"{'-' * spelled.negative}{whole or 0}.{fraction}e{spelled.zeros}")


def spelling(text: str) -> Spelling | None:
    """Split text into the parts of a number, or return None if it is not written like one."""
    if len(text) > 4 * MAX_DIGITS or re.search("[²³¹⁰-₉¼-¾⅐-⅞]", text):  # folding would make 10² into 102
        return None
    if not (shape := _SHAPE.fullmatch(_DOTTED_SIGN.sub("", fold(text).translate(_SYMBOLS)))):
        return None
    before, after, zeros = shape["before"], shape["after"], 0
    if scale := _SCALE.match(after):
        zeros, after = _ZEROS[scale[1]], after[scale.end() :]
    signs = "".join(re.findall(r"[-+()]", before)), "".join(re.findall(r"[-+()]", after))
    if signs not in {("", ""), ("+", ""), ("-", ""), ("", "-"), ("(", ")")}:
        return None
    unit = re.sub(r"[-+() ]", "", before + after)
    if unit not in ("", "%") and not currencies(unit):
        return None
    return Spelling(signs not in {("", ""), ("+", "")}, shape["digits"].strip(), zeros, unit)


def decimal_mark_in(region: str) -> str:
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_decimal_symbol

    try:
        return get_decimal_symbol(Locale.parse(f"und_{region}"), numbering_system="latn")
    except UnknownLocaleError:
        return ""


def is_rounded(text: str) -> bool:
    """Return whether the text is like 9.66501E+11, which is what a spreadsheet makes of a long run of digits."""
    return bool(_ROUNDED.fullmatch(text))


def currencies(unit: str) -> list[str]:
    """Return what a sign can mean, its usual meaning first: "$" is USD, and also CAD's "CA$"."""
    return _currency_signs().get(unit, [])


def canonical(number: Decimal, currency: str | None = None) -> str:
    """Return plain digits with no needless zeros, never rounded. Money keeps at least its currency's decimals."""
    whole, _mark, fraction = format(number.copy_abs(), "f").partition(".")
    fraction = fraction.rstrip("0")
    if len(whole.lstrip("0") + fraction) > MAX_DIGITS:
        raise BadValue(_("has more than {limit} digits", limit=MAX_DIGITS))
    fraction = fraction.ljust(currency_decimals(currency) if currency else 0, "0")
    return ("-" if number < 0 else "") + whole + ("." + fraction if fraction else "")


@cache
def currency_decimals(currency: str) -> int:
    from babel.numbers import get_currency_precision

    return get_currency_precision(currency)


@cache
def _currency_signs() -> dict[str, list[str]]:
    from babel.numbers import get_currency_symbol, list_currencies

    codes = sorted(list_currencies())
    symbols = [(get_currency_symbol(code, locale), code) for locale in ("en", "ar") for code in codes]
    bare = [(re.sub("[A-Z]", "", symbol), code) for symbol, code in symbols]
    words = [
        (word, code) for some, its in _CURRENCY_WORDS.items() for word in some.split() for code in its.split()
    ]
    signs: dict[str, list[str]] = {}
    for sign, code in [*zip(codes, codes, strict=True), *symbols, *bare, *words]:
        if key := re.sub("[. ]", "", fold(sign)):
            signs.setdefault(key, []).append(code)
    return signs
