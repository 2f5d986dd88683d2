"""A page of rows, newest first, from a function that selects them by a condition."""

from collections.abc import Callable
from datetime import datetime
from typing import Protocol, TypeVar
from uuid import UUID

from countersign.approvals import budgets
from countersign.routing import paging
from countersign.routing.requests import Page


class Dated(Protocol):
    id: UUID
    created_at: datetime


T = TypeVar("T", bound=Dated)


def newest_first(
    select: Callable[..., list[T]], limit: int, cursor: str | None, **equal: object
) -> "Page[T]":
    """Return one page.  Each keyword is a column and the value that it must have, or None for any."""
    time, last_id = paging.place(cursor) or (None, None)
    terms = [f"{column} = %({column})s" for column, value in equal.items() if value is not None]
    terms += ["(created_at, id) < (%(time)s, %(id)s)"] if cursor else []
    condition = f"{' AND '.join(terms) or 'true'} ORDER BY created_at DESC, id DESC LIMIT {limit + 1}"
    return page(select(condition, time=time, id=last_id, **equal), limit)


def page(found: list[T], limit: int) -> "Page[T]":
    """Make a page of `found`, which has up to one more than the limit. Large items make a shorter page."""
    count = min(limit, budgets.fitting(map(budgets.size, found), budgets.PAGE_BYTES))
    places = [(item.created_at, item.id) for item in found]
    return Page(items=found[:count], next_cursor=paging.next_cursor(places, count))
