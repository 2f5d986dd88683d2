"""Dates and times as people type them. What could mean two days, or two moments, is refused."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from countersign.messages import _, joined
from countersign.text import fold, language_of
from countersign.workspace.values import calendars
from countersign.workspace.values.conventions import BadValue, Conventions, DateOrder

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
YEARS_BACK, YEARS_AHEAD = 40, 10  # how far from now a two-digit year may lie

_LONGEST = 100
_DAYS_AHEAD = {
    **dict.fromkeys(["today", "اليوم"], 0),
    **dict.fromkeys(["tomorrow", "غدا", "الغد", "بكره"], 1),
    **dict.fromkeys(["yesterday", "امس", "الامس"], -1),
    "بعد غد": 2,
}
_CLOCK = re.compile(
    r"""(?P<day>.+?)(?:t|[,،]?\ (?:at\ |الساعه\ )?)
    (?P<hour>\d{1,2})(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6})0*)?)?)?
    \ ?(?:(?P<am>a\.?m\.?|ص|صباحا)|(?P<pm>p\.?m\.?|م|مساء|مساءا|ظهرا|عصرا))?
    \ ?(?P<utc>z|utc|gmt)?(?P<offset>[-+]\d\d(?::?\d\d)?)?""",
    re.VERBOSE,
)
_ERA = re.compile(r"(?<=\d) ?(?:(?P<hijri>ه|هجري|هجريه|a\.?h|h)|م|ميلادي)\.?$")
_NUMERIC = re.compile(r"(\d{1,4}) ?([-/.]) ?(\d{1,2}) ?\2 ?(\d{1,4})")
_ISO_DAY = re.compile(r"(19|20)\d\d-\d\d-\d\d")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b(?: of\b)?")
_NAMED = [
    re.compile(pattern)
    for pattern in (
        r"(?P<day>\d{1,2})(?P<month>\D+)(?P<year>\d{4}|\d\d)",
        r"(?P<month>\D+)(?P<day>\d{1,2})[-/.,، ]+(?P<year>\d{4}|\d\d)",
        r"(?P<year>\d{4})(?P<month>\D+)(?P<day>\d{1,2})",
    )
]
_YEARLESS = [
    re.compile(pattern)
    for pattern in (
        r"(?:\D+ )?(?P<day>\d{1,2})[-/. ]*(?:من )?(?:شهر )?(?P<month>\D+?)(?: ه| ah)?",
        r"(?P<month>\D+?)[-/. ]*(?P<day>\d{1,2})",
    )
]


class Spelling(NamedTuple):
    """A date's digits as (year, month, day), under each order that its form allows."""

    readings: dict[DateOrder | None, tuple[str, str, str]]  # None: the form itself fixes the order
    hijri: bool
    weekday: int | None

    @property
    def plausible(self) -> bool:
        return any(
            0 < int(month) <= 12 and 0 < int(day) <= 31 for _year, month, day in self.readings.values()
        )


def read_date(text: str, conventions: Conventions) -> date:
    """Read a day. A time other than midnight is refused, because it would be lost."""
    if _ISO_DAY.fullmatch(text):  # most cells of a large import
        with suppress(ValueError):
            return date.fromisoformat(text)
    day, clock = split(text)
    if clock and _time(clock).replace(tzinfo=None) != time():
        raise BadValue(_("has a time of day, which a date field cannot hold"))
    return _day(day, conventions)


def read_datetime(text: str, conventions: Conventions) -> datetime:
    """Read a moment, and return it in UTC. A time with no offset is the user's, and a bare date is its start."""
    day, clock = split(text)
    moment = datetime.combine(_day(day, conventions), _time(clock) if clock else time())
    moment = moment.replace(tzinfo=moment.tzinfo or conventions.now.tzinfo)
    if clock and moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise BadValue(_("is skipped or repeated when the clocks change; add its UTC offset"))
    if not 1 < moment.year < 9999:  # it could not be shown in every time zone
        raise BadValue(_("is outside the years 2 to 9998"))
    return moment.astimezone(UTC)


def split(text: str) -> tuple[str, re.Match[str] | None]:
    """Split text into its folded day and the time that follows, if any."""
    text = fold(text)
    clock = _CLOCK.fullmatch(text) if len(text) <= _LONGEST else None
    if clock and (clock["minute"] or clock["am"] or clock["pm"]):
        return clock["day"], clock
    return text, None


def spelling(day: str) -> Spelling | None:
    """Return the ways to read this folded text as a date, or None if it is not written like one."""
    if len(day) > _LONGEST or not re.search(r"\d", day):
        return None
    weekday = None
    if (first := re.match(r"([^\W\d]+)[.,،]? ", day)) and first[1] in calendars.weekdays():
        weekday, day = calendars.weekdays()[first[1]], day[first.end() :]
    hijri = False
    if era := _ERA.search(day):
        hijri, day = bool(era["hijri"]), day[: era.start()]
    if found := _NUMERIC.fullmatch(day):
        readings = _numeric_readings(found[1], found[3], found[4])
        return Spelling(readings, hijri, weekday) if readings else None
    day = _ORDINAL.sub("", day)
    for pattern in _NAMED:
        if (found := pattern.fullmatch(day)) and (month := calendars.month_named(found["month"])):
            digits = found["year"], str(month.number), found["day"]
            return None if hijri and not month.hijri else Spelling({None: digits}, month.hijri, weekday)
    return None


def _numeric_readings(first: str, second: str, third: str) -> dict[DateOrder | None, tuple[str, str, str]]:
    if len(first) == 4 and len(third) <= 2:
        return {None: (first, second, third)}
    if len(first) > 2 or len(third) not in (2, 4):
        return {}
    readings: dict[DateOrder | None, tuple[str, str, str]] = {
        "dmy": (third, second, first),
        "mdy": (third, first, second),
    }
    if len(first) == len(third) == 2:
        readings["ymd"] = (first, second, third)
    return readings


def _day(text: str, conventions: Conventions) -> date:
    if text in _DAYS_AHEAD:
        return conventions.now.date() + timedelta(days=_DAYS_AHEAD[text])
    spelled = spelling("-".join(compact.groups()) if (compact := _COMPACT.fullmatch(text)) else text)
    if not spelled:
        _refuse_if_yearless(text, conventions.now.date())
        raise BadValue(_("is not a date such as 2026-03-25, nor a time such as 2026-03-25 14:30"))
    order = conventions.date_order or ("dmy" if spelled.hijri else None)  # no one puts a Hijri month first
    days, faults = set(), []
    for digits in (reading for its, reading in spelled.readings.items() if not its or order in (None, its)):
        try:
            days.add(_calendar_day(*digits, spelled, conventions))
        except BadValue as fault:
            faults.append(fault)
    if len(days) > 1:
        either = joined(map(str, sorted(days)), _(" or "))
        raise BadValue(_("could be {days}; write it as YYYY-MM-DD", days=either))
    if not days:
        raise faults[0] if faults else BadValue(_("is not a date in the order {order}", order=order))
    return days.pop()


def _refuse_if_yearless(text: str, today: date) -> None:
    """Refuse a date with no year, and offer its next occurrence, so that nobody converts it by hand."""
    for pattern in _YEARLESS if len(text) <= _LONGEST else []:
        found = pattern.fullmatch(_ORDINAL.sub("", text))
        if found and (month := calendars.month_named(found["month"])):
            year, day = calendars.next_date(month, int(found["day"]), today)
            example = f'"{day}"'
            if month.hijri:
                name = calendars.hijri_month_name(month.number, language_of(found["month"], "en"))
                example = f'"{found["day"]} {name} {year}" ({day})'
            raise BadValue(
                _(
                    "is missing its year. Hijri dates are converted for you. The next such date is {example}",
                    example=example,
                )
            )


def _calendar_day(year: str, month: str, day: str, spelled: Spelling, conventions: Conventions) -> date:
    if spelled.hijri:
        found = calendars.from_hijri(int(year), int(month), int(day))
    elif int(year) in calendars.HIJRI_YEARS:
        raise BadValue(
            _("looks like a Hijri date; add هـ or AH to have it converted, or give the Gregorian one")
        )
    else:
        whole_year = int(year) if len(year) == 4 else _near_year(int(year), conventions)
        try:
            found = date(whole_year, int(month), int(day))
        except ValueError:
            raise BadValue(_("is not a day of the calendar")) from None
    if spelled.weekday not in (None, found.weekday()):
        raise BadValue(_("names a weekday on which that date does not fall"))
    return found


def _near_year(last_digits: int, conventions: Conventions) -> int:
    now = conventions.now.year
    if conventions.past_only:
        return now - (now - last_digits) % 100
    year = now + YEARS_AHEAD - (now + YEARS_AHEAD - last_digits) % 100
    if year < now - YEARS_BACK:
        raise BadValue(_("could be in either of two centuries; write the year in full"))
    return year


def _time(clock: re.Match[str]) -> time:
    hour, twelve = int(clock["hour"]), clock["am"] or clock["pm"]
    if not twelve or 1 <= hour <= 12:
        hour = hour % 12 + 12 * bool(clock["pm"]) if twelve else hour
        rest = f"{clock['minute'] or '00'}:{clock['second'] or '00'}.{clock['fraction'] or 0}"
        with suppress(ValueError):
            if hour < 24:
                return time.fromisoformat(f"{hour:02}:{rest}{clock['offset'] or 'Z' * bool(clock['utc'])}")
    raise BadValue(_("has no valid time of day"))
