"""Fit a conversation to the rules that providers have for its order and its reasoning."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from countersign.models.messages import Message, Reply, ToolResult, UserMessage


def alternating(messages: list[Message]) -> Iterator[Message]:
    """Put a reply between a result and the user's next words. Llama and Mistral refuse a history without one."""
    for before, message in zip([None, *messages], messages, strict=False):
        if isinstance(before, ToolResult) and isinstance(message, UserMessage):
            yield Reply(text="Noted.")
        yield message


class Prefix:
    """A digest of a request so far, as it is sent. Claude refuses reasoning that comes back behind another."""

    def __init__(self, *parts: Any) -> None:
        self._hash = hashlib.sha256()
        self.add(parts)

    def add(self, part: Any) -> None:
        self._hash.update(json.dumps(part, default=repr).encode())

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()[:32]
