"""The events in events/. Each is named for its function, and has {{placeholders}} for what a stack supplies."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from countersign.errors import Invalid
from countersign.handlers import Event

CARRIED_IDS = ("conversation_id", "task_id", "confirmation_id")


def function_of(name: str) -> str:
    """Give the template's name for the function that takes events/NAME.json."""
    return f"{name.partition('-')[0].capitalize()}Function"


def with_route(event: Event, route: str) -> Event:
    """Point the event at another REST route, such as "GET /approvals?limit=5", with no body."""
    if "rawPath" not in event:
        raise Invalid("invalid_request", "Only a REST event has a route to change.")
    if not (parts := re.fullmatch(r"([A-Z]+) (/[^?]*)\??(.*)", route)):
        raise Invalid("invalid_request", 'A route is a method and a path, as in "GET /objects".')
    method, path, query = parts.groups()
    context = event["requestContext"]
    context = {**context, "http": {**context["http"], "method": method, "path": path}}
    return {**event, "rawPath": path, "rawQueryString": query, "requestContext": context, "body": None}


def with_fields(event: Event, fields: Mapping[str, Any]) -> Event:
    """Set fields in a gateway event's body, or in any other event itself."""
    if "requestContext" not in event:
        return {**event, **fields}
    return {**event, "body": json.dumps({**json.loads(event.get("body") or "{}"), **fields})}


def filled(event: Event, values: Mapping[str, str]) -> Event:
    text = json.dumps(event)
    for name, value in values.items():
        text = text.replace("{{" + name + "}}", value)
    if missing := [name for name in CARRIED_IDS if "{{" + name + "}}" in text]:
        raise Invalid("invalid_request", f"No earlier answer gave a {missing[0]}. Invoke a chat event first.")
    if "{{tenant_id}}" in text:
        raise Invalid("invalid_request", "This event needs a user who is a member of a workspace.")
    result: Event = json.loads(text)
    return result


def readable(answer: Any) -> Any:
    """Return the answer, with a REST answer's JSON body unpacked."""
    with suppress(KeyError, TypeError, ValueError):
        return {**answer, "body": json.loads(answer["body"])}
    return answer


def turn_in(answer: Any) -> dict[str, Any] | None:
    """Find the turn in a readable answer: a `done` frame's, a REST body, or a task's."""
    if not isinstance(answer, dict):
        return None
    for part in reversed(answer.get("frames") or [answer.get("body")]):
        turn = part.get("turn", part) if isinstance(part, dict) else None
        if isinstance(turn, dict) and {"conversation_id", "task_id", "status"} <= turn.keys():
            return turn
    return None


def ids_of(turn: dict[str, Any]) -> dict[str, str]:
    found = {**(turn.get("confirmation") or {}), **turn}
    return {name: found[name] for name in CARRIED_IDS if name in found}
