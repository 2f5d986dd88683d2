"""How much a workspace may hold. docs/reference/limits.md states the same figures."""

from countersign.errors import TooLarge
from countersign.messages import _

MAX_OBJECTS = 500
MAX_ROLES = 200
MAX_FIELDS = 300
MAX_COMPUTED = 200
MAX_OPTIONS = 500
MAX_NAME = 100
MAX_DESCRIPTION = 1000
MAX_TEXT = 2000
MAX_LONG_TEXT = 100_000
MAX_RECORD_BYTES = 2_000_000
MAX_PAGE_BYTES = 2_000_000  # escaped once more in a function's reply, it still fits 6 MB
MAX_DIGITS = 38
MAX_FILTERS = 30
MAX_INNER_FILTERS = 30
MAX_FILTER_DEPTH = 3
MAX_FILTER_VALUES = 500
MAX_PAGE = 200
MAX_RELATIONS = 100
MAX_VIEWS = 100
MAX_PERSONAL_VIEWS = 20  # of one member, on one object
MAX_PASSING_RELATIONS = 12  # each is a subquery in every read that it reaches
MAX_BULK_RECORDS = 1000
MAX_MERGED = 20  # into one record at a time
MAX_DIRECT_BYTES = 4 * 1024 * 1024  # in base64, this fits Lambda's 6 MB payload
MAX_FILE_BYTES = 50 * 1024 * 1024
MAX_PASTED_CHARACTERS = 100_000
MAX_ROWS = 250_000
MAX_TABLES = 10  # in one import


def check_limit(count: int, limit: int, what: str) -> None:
    """Refuse a count that is over the limit. `what` is a message that names what is counted, in the plural."""
    if count > limit:
        raise TooLarge(
            "limit_exceeded",
            _(
                "The limit is {limit:,} {things}; this would make {count:,}.",
                limit=limit,
                things=what,
                count=count,
            ),
            limit=limit,
            count=count,
        )
