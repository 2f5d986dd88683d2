"""When a schedule is due. Clock changes follow Debian's cron: a fixed time of day comes once on every day."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise, product
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace.names import quoted

EXAMPLE = '"0 9 * * MON"'
MIN_MINUTES = 5
MAX_TIMES_IN_WORDS = 4


def times(cron: str, zone: str, after: datetime) -> Iterator[datetime]:
    """Return the schedule's times after a moment, in UTC.

    In an hour that happens twice, CronSim may begin with a time that has passed, so those are left out.
    """
    moments = (moment.astimezone(UTC) for moment in CronSim(cron, after.astimezone(ZoneInfo(zone))))
    return (moment for moment in moments if moment > after)


def in_words(cron: str, now: datetime, language: str) -> str:
    """Put a valid schedule in words. CronSim can explain any, but only in English."""
    if language == "en":
        return CronSim(cron, now).explain()
    return _common_schedule(cron, now, language) or as_written(cron)


def as_written(cron: str) -> str:
    """Return a message that gives the five fields themselves, for a schedule that cannot be put in words."""
    return _("On the schedule {cron}", cron=cron)


def _common_schedule(cron: str, now: datetime, language: str) -> str | None:
    """Describe an hourly schedule, or a few times of day: daily, on some weekdays, or on some days of every month."""
    from babel.dates import get_day_names
    from babel.lists import format_list

    day, month, weekday = cron.split()[2:]
    fields = CronSim(cron, now)
    if day == month == weekday == "*" and len(fields.hours) == 24:
        minutes = format_list([str(minute) for minute in sorted(fields.minutes)], locale=language)
        return _("Every hour, at minute {minutes}", minutes=minutes)
    if month != "*" or len(fields.hours) * len(fields.minutes) > MAX_TIMES_IN_WORDS:
        return None
    clock = [f"{hour:02}:{minute:02}" for hour, minute in sorted(product(fields.hours, fields.minutes))]
    at = format_list(clock, locale=language)
    if day == weekday == "*":
        return _("Every day at {times}", times=at)
    if day == "*" and fields.weekdays <= set(range(8)):  # Sunday is 0 or 7
        names = get_day_names(locale=language)
        days = [names[(number - 1) % 7] for number in range(7) if {number, number + 7} & fields.weekdays]
        return _("Every week on {days} at {times}", days=format_list(days, locale=language), times=at)
    if weekday == "*" and fields.days <= set(range(1, 32)):
        days = [str(number) for number in sorted(fields.days)]
        return _("Every month on day {days} at {times}", days=format_list(days, locale=language), times=at)
    return None


def check(cron: str, zone: str, now: datetime) -> None:
    """Refuse a schedule that cannot be read, never comes, or comes too often."""

    def refused(message: str) -> Invalid:
        return Invalid("invalid_schedule", message)

    schedule = quoted(cron)
    if len(cron.split()) != 5:
        raise refused(
            _(
                "The schedule {schedule} needs five cron fields, such as {example}.",
                schedule=schedule,
                example=EXAMPLE,
            )
        )
    try:
        first = next(times(cron, zone, now), None)
    except (CronSimError, ValueError, LookupError) as error:
        raise refused(
            _("The schedule {schedule} cannot be read: {error}.", schedule=schedule, error=str(error))
        ) from None
    if first is None:
        raise refused(_("The schedule {schedule} never comes.", schedule=schedule))
    # Two days hold every gap. In UTC, so that the answer does not depend on the season.
    for earlier, later in pairwise(times(cron, "UTC", now)):
        if later - earlier < timedelta(minutes=MIN_MINUTES):
            raise refused(
                _(
                    "The schedule {schedule} comes too often: runs must be at least {minutes} minutes apart.",
                    schedule=schedule,
                    minutes=MIN_MINUTES,
                )
            )
        if later - first > timedelta(days=2):
            return
