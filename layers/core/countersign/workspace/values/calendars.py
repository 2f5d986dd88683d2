"""The names of months and weekdays, and the Hijri calendar."""

import re
from contextlib import suppress
from datetime import date
from functools import cache
from typing import NamedTuple

from countersign.messages import Language, _
from countersign.text import fold
from countersign.workspace.values.conventions import BadValue

HIJRI_YEARS = range(1200, 1600)

_LONGEST_WAIT = 20  # years, for 29 February or the 30th of a Hijri month
_LOCALES = ("en", "en_GB", "ar", "ar_SY", "ar_MA", "ar_DZ")
_OTHER_HIJRI_SPELLINGS = {
    3: ["Rabi I"],
    4: ["ربيع الآخر", "Rabi II", "Rabi al-Akhir"],
    5: ["جمادى الأول", "Jumada I", "Jumada al-Awwal"],
    6: ["جمادى الثانية", "جمادى الثاني", "جمادى الآخر", "Jumada II", "Jumada al-Thani"],
    11: ["ذي القعدة", "Dhul Qadah", "Dhu al-Qadah", "Dhul Qidah"],
    12: ["ذي الحجة", "Dhul Hijjah"],
}


class Month(NamedTuple):
    number: int
    hijri: bool


def month_named(name: str) -> Month | None:
    return _months().get(_letters(name))


@cache
def weekdays() -> dict[str, int]:
    """Return the number of each weekday by its folded name. Monday is 0."""
    from babel.dates import get_day_names

    tables = (
        get_day_names(width, locale=locale) for locale in ("en", "ar") for width in ("wide", "abbreviated")
    )
    return {fold(name): number for table in tables for number, name in table.items()}


def from_hijri(year: int, month: int, day: int) -> date:
    from hijridate import Hijri

    try:
        return date(*Hijri(year, month, day).to_gregorian().datetuple())
    except OverflowError:
        raise BadValue(_("is not a day of the Umm al-Qura calendar, which covers 1343 to 1500")) from None
    except ValueError:
        raise BadValue(
            _("is not a day of the Umm al-Qura calendar, in which a month has 29 or 30 days")
        ) from None


def hijri_month_name(number: int, language: Language) -> str:
    from hijridate import Hijri

    return Hijri(1440, number, 1).month_name(language)


def next_date(month: Month, day: int, today: date) -> tuple[int, date]:
    """Return the year, in the month's own calendar, and the date of the first such day from today on."""
    from hijridate import Gregorian

    first = Gregorian.fromdate(today).to_hijri().year if month.hijri else today.year
    for year in range(first, first + _LONGEST_WAIT):
        with suppress(ValueError):
            if (found := (from_hijri if month.hijri else date)(year, month.number, day)) >= today:
                return year, found
    raise BadValue(_("is not a day of the calendar"))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))


@cache
def _months() -> dict[str, Month]:
    from babel.dates import get_month_names

    months = {
        _letters(name): Month(number, hijri=False)
        for locale in _LOCALES
        for width in ("wide", "abbreviated")
        for number, name in get_month_names(width, locale=locale).items()
    }
    months["sept"] = months["sep"]
    for number in range(1, 13):
        usual = [hijri_month_name(number, "en"), hijri_month_name(number, "ar")]
        for name in [*usual, *_OTHER_HIJRI_SPELLINGS.get(number, [])]:
            months[_letters(name)] = Month(number, hijri=True)
    return months
