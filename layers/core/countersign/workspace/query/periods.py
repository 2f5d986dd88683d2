"""Days named from today, such as "last month", "2 years ago" or "هذا الأسبوع"."""

import re
from calendar import monthrange
from collections.abc import Iterator
from datetime import MAXYEAR, MINYEAR, date, timedelta
from typing import get_args

from countersign.identity.tenants import Weekday
from countersign.text import fold

Days = tuple[date, date]  # the first and the last

KNOWN = (
    "today, yesterday, tomorrow, this/last/next week, month, quarter or year, "
    "and with days, weeks, months or years: N days ago, in N days, last/next N days"
)

_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_ARABIC_UNITS = {"الأسبوع": "week", "الشهر": "month", "الربع": "quarter", "السنة": "year", "العام": "year"}
_ENGLISH = {0: ["this", "current"], -1: ["last", "previous"], 1: ["next"]}
_ARABIC = {0: ["الحالي", "الجاري"], -1: ["الماضي", "السابق"], 1: ["القادم", "المقبل", "التالي"]}
_SINGLE_DAYS = {
    "today": 0,
    "اليوم": 0,
    "yesterday": -1,
    "أمس": -1,
    "الأمس": -1,
    "tomorrow": 1,
    "غدا": 1,
    "الغد": 1,
}

# From here on, Arabic is spelled as `fold` leaves it.
_UNITS = {
    spelling: unit
    for unit, spellings in {
        "day": "day days يوم يوما ايام",
        "week": "week weeks اسبوع اسبوعا اسابيع",
        "month": "month months شهر شهرا اشهر شهور",
        "quarter": "quarter quarters",
        "year": "year years سنه سنوات سنين عام عاما اعوام",
    }.items()
    for spelling in spellings.split()
}
_DUALS = {"يومين": "day", "اسبوعين": "week", "شهرين": "month", "سنتين": "year", "عامين": "year"}
_NUMBERS = {
    spelling: number
    for number, spellings in enumerate(
        [
            "a one",
            "two",
            "three ثلاث ثلاثه",
            "four اربع اربعه",
            "five خمس خمسه",
            "six ست سته",
            "seven سبع سبعه",
            "eight ثمان ثماني ثمانيه",
            "nine تسع تسعه",
            "ten عشر عشره",
        ],
        1,
    )
    for spelling in spellings.split()
}

# Each pattern captures a length, and has the direction in which that length lies.
_COUNTED = r"(?:ال ?)?(\d+ \S+|\S+ين)"  # never a bare unit: اليوم التالي is not "the next 1 day"
_SPANS = {
    re.compile(rf"(?:last|past) (\S+ \S+)|اخر (.+)|{_COUNTED} (?:ال)?(?:ماضي|سابق|اخير)(?:ه|ت?ين)?"): -1,
    re.compile(rf"next (\S+ \S+)|{_COUNTED} (?:ال)?(?:قادم|مقبل|تالي)(?:ه|ت?ين)?"): 1,
}
_OFFSETS = {
    re.compile(r"(\S+ \S+) ago|(?:قبل|منذ) (.+)"): -1,
    re.compile(r"in (\S+ \S+)|(\S+ \S+) from (?:now|today)|بعد (.+)"): 1,
}


def _phrases() -> dict[str, tuple[str, int]]:
    """Return each fixed phrase with its unit, and how many of those it lies ahead."""
    phrases = {phrase: ("day", ahead) for phrase, ahead in _SINGLE_DAYS.items()}
    for noun, unit in _ARABIC_UNITS.items():
        phrases |= {f"{this} {noun}": (unit, 0) for this in ("هذا", "هذه")}
        for ahead in (-1, 0, 1):
            phrases |= {f"{word} {unit}": (unit, ahead) for word in _ENGLISH[ahead]}
            phrases |= {f"{noun} {word}{end}": (unit, ahead) for word in _ARABIC[ahead] for end in ("", "ة")}
    return {fold(phrase): meaning for phrase, meaning in phrases.items()}


_PHRASES = _phrases()


def days(phrase: str, today: date, week_start: Weekday) -> Days | None:
    """Return the first and the last day that a phrase names, or None if it is no such phrase.

    "Last N days" and "next N days" include today. "N days ago" is one day.
    """
    text = _spelling(phrase)
    if text in _PHRASES:
        unit, ahead = _PHRASES[text]
        return _start(unit, ahead, today, week_start), _start(unit, ahead + 1, today, week_start) - timedelta(
            1
        )
    if distance := _distance(text, _SPANS):
        end = _moved(today, *distance)
        return min(today, end), max(today, end)
    if distance := _distance(text, _OFFSETS):
        day = _moved(today, *distance)
        return day, day
    return None


def is_period(phrase: str) -> bool:
    """Return whether the phrase has both a start and an end. "A year ago" names only one end of what was meant."""
    text = _spelling(phrase)
    return text in _PHRASES or _distance(text, _SPANS) is not None


def days_after_monday(week_start: Weekday) -> int:
    return get_args(Weekday).index(week_start)


def starts(unit: str, first: date, last: date) -> Iterator[date]:
    """Yield the first day of each period, from the one that starts on `first` to the one that starts on `last`."""
    step = (unit, 1) if unit in _DAYS else ("month", _MONTHS[unit])
    yield first
    while first < last:
        yield (first := _moved(first, *step))


def _start(unit: str, ahead: int, today: date, week_start: Weekday) -> date:
    if unit == "day":
        return today + timedelta(ahead)
    if unit == "week":
        return today + timedelta(7 * ahead - (today.weekday() - days_after_monday(week_start)) % 7)
    length = _MONTHS[unit]
    year, month = divmod(((today.year * 12 + today.month - 1) // length + ahead) * length, 12)
    return date(year, month + 1, 1)


def _distance(text: str, patterns: dict[re.Pattern[str], int]) -> tuple[str, int] | None:
    """Return a unit, and how many of those lie between today and the day that the text names."""
    for pattern, direction in patterns.items():
        if (found := pattern.fullmatch(text)) and (length := _length(found[found.lastindex or 0])):
            return length[0], direction * length[1]
    return None


def _length(text: str) -> tuple[str, int] | None:
    match text.split():
        case [dual] if dual in _DUALS:
            return _DUALS[dual], 2
        case [unit] | [unit, "واحد" | "واحده"] if unit in ("يوم", "اسبوع", "شهر", "سنه", "عام"):
            return _UNITS[unit], 1
        case [count, unit] if unit in _UNITS and count in _NUMBERS:
            return _UNITS[unit], _NUMBERS[count]
        case [count, unit] if unit in _UNITS and re.fullmatch(r"\d{1,5}", count):
            return _UNITS[unit], int(count)
    return None


def _moved(today: date, unit: str, count: int) -> date:
    """Return the day that lies so many units from today. A month before 31 March is the last day of February."""
    if unit in _DAYS:
        return today + timedelta(_DAYS[unit] * count)
    year, month = divmod(today.year * 12 + today.month - 1 + _MONTHS[unit] * count, 12)
    if not MINYEAR <= year <= MAXYEAR:
        raise OverflowError  # as adding days does
    return date(year, month + 1, min(today.day, monthrange(year, month + 1)[1]))


def _spelling(phrase: str) -> str:
    return fold(phrase.replace("_", " "))
