"""What a run tells those who watch it."""

from typing import Protocol

from countersign.approvals.cards import Card
from countersign.db import Tx
from countersign.models.messages import ToolResult


class Audience(Protocol):
    def text(self, text: str) -> None: ...

    def flush(self) -> None: ...

    def rewind(self, kept: str) -> None:
        """Of the text streamed so far, only `kept` stands."""

    def tool_finished(self, tx: Tx, result: ToolResult) -> None: ...

    def card_went_stale(self, tx: Tx, card: Card) -> None: ...
