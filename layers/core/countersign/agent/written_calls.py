"""Recognise a tool call that a small model has written as text, where its server did not take it for a call."""

import json
import re
from collections.abc import Collection

from countersign.errors import Malformed
from countersign.models.messages import Reply, ToolCall
from countersign.text import load_json

_OPENING = re.compile(r'\{\s*"name"\s*:')
_WRAPPING = re.compile(r"(?:```(?:json)?|</?tool_call>|Call:|[\s\[\],])*")


def find(reply: Reply, tools: Collection[str], failed: Collection[str]) -> list[ToolCall]:
    """Among other words a call may be a quotation, so there it counts only if it corrects a tool that `failed`."""
    opening = None if reply.calls else _OPENING.search(reply.text)
    if not opening:
        return []
    try:
        _, end = json.JSONDecoder().raw_decode(reply.text, opening.start())
        written = load_json(reply.text[opening.start() : end])
    except (ValueError, RecursionError, Malformed):
        return []
    alone = _WRAPPING.fullmatch(reply.text[: opening.start()] + reply.text[end:])
    name, given = written["name"], written.get("arguments", written.get("parameters"))
    if isinstance(name, str) and isinstance(given, dict) and name in (tools if alone else failed):
        return [ToolCall(id="", name=name, arguments=given)]
    return []
