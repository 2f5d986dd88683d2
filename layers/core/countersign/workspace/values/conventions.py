"""What reading a value depends on, besides its field."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

DateOrder = Literal["dmy", "mdy", "ymd"]


class BadValue(ValueError):
    """A field cannot hold a value. `reason` is a message that says so of the value, as in "is not a number"."""

    def __init__(self, reason: str, **details: Any) -> None:
        super().__init__(reason)
        self.reason = reason
        self.details = details  # what a form needs, such as the choices


@dataclass(frozen=True)
class Conventions:
    region: str
    now: datetime  # in the user's time zone
    date_order: DateOrder | None = None
    decimal_mark: Literal[".", ","] = "."
    past_only: bool = False  # whether a two-digit year cannot lie ahead, as with a birth
