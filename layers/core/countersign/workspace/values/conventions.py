"""What reading a value depends on, besides its field."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]


class BadValue(ValueError):
    """Its message completes the sentence: `"abc" …`."""

    def __init__(self, message: str, arabic_advice: str = "") -> None:
        super().__init__(message)
        self.arabic_advice = arabic_advice  # whole sentences, to follow the Arabic refusal


@dataclass(frozen=True)
class Conventions:
    region: str
    now: datetime  # in the user's time zone
    date_order: DateOrder | None = None
    decimal_mark: Literal[".", ","] = "."
