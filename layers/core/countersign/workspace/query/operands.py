"""A filter's value, as the lowest and the highest key that it stands for."""

from datetime import UTC, date, datetime, time
from typing import Any

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace import values
from countersign.workspace.access import Workspace
from countersign.workspace.query import periods
from countersign.workspace.query.paths import Column
from countersign.workspace.structure import Field
from countersign.workspace.values import keys, type_of
from countersign.workspace.values.dates import read_date, read_datetime


def bounds(workspace: Workspace, column: Column, value: Any) -> tuple[Any, Any]:
    """Return the lowest and the highest key that a filter's value stands for.

    They differ for a period, and for a day on a datetime column. For a system field they are its own values.
    """
    if value is None or isinstance(value, list | dict) or not str(value).strip():
        raise Invalid(
            "invalid_filter",
            _("The filter on {column} needs one value.", column=column.name),
            field=column.name,
        ).advising("Give one value, or use the op `empty`.")
    if type_of(column).temporal:
        low, high = (_temporal_key(column, end) for end in _span(workspace, column, str(value)))
        return low, high
    if not isinstance(column, Field):
        member = workspace.member(str(value)).id
        return member, member
    several = type_of(column).many
    stored = values.parse(column, [value] if several else value, workspace.conventions)
    key = keys.key(column, stored[0] if several else stored)
    return key, key


def _span(workspace: Workspace, column: Column, text: str) -> tuple[date, date]:
    conventions, zone = workspace.conventions, workspace.caller.zone
    try:
        days = periods.days(text, conventions.now.date(), workspace.caller.tenant.week_start)
        if not days and type_of(column).has_time and ":" in text:
            moment = read_datetime(text, conventions)
            return moment, moment
        first, last = days or [read_date(text, conventions)] * 2
        if not type_of(column).has_time:
            return first, last
        # Where clocks go back at midnight, the day's last hour happens twice.
        start, end = datetime.combine(first, time.min, zone), datetime.combine(last, time.max, zone)
        return start.astimezone(UTC), max(end.replace(fold=fold).astimezone(UTC) for fold in (0, 1))
    except (values.BadValue, OverflowError) as fault:
        bad = fault if isinstance(fault, values.BadValue) else values.BadValue(_("is outside the calendar"))
        raise values.refusal(column.name, text, bad).advising(
            f"A filter also takes: {periods.KNOWN}."
        ) from None


def _temporal_key(column: Column, moment: date) -> Any:
    if not isinstance(column, Field):
        return moment
    stored = moment.isoformat(timespec="microseconds") if isinstance(moment, datetime) else moment.isoformat()
    return keys.key(column, stored)
