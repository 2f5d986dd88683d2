"""Everyday requests on the demo workspace, and what each costs a model that makes the right call at once."""

import json
import os
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from countersign import models
from countersign.settings import settings
from tests.support.fake_openai import FakeOpenAI
from tests.support.fake_provider import tool_names

MAX_REQUEST_BYTES = {"admin": 16_000, "sales": 10_000}

PROPOSAL = [{"field": "Stage", "op": "eq", "value": "Proposal"}]

# The work: the message, the tool, its arguments besides the object, and the names that the model must be told.
CHANGES = {
    "a record edit": (
        "We are negotiating the store rollout",
        "update_record",
        {"record": "Store rollout", "values": {"Stage": "Negotiation"}},
        ["Stage", "Negotiation"],
    ),
    "a new field": ("Add a budget to deals", "create_field", {"name": "Budget", "type": "currency"}, []),
    "a new view": (
        "Save a view of proposals",
        "create_view",
        {"name": "Proposals", "filters": PROPOSAL},
        ["Stage"],
    ),
}
QUESTIONS = {
    "a count": ("How many proposals?", "aggregate_data", {"op": "count", "filters": PROPOSAL}, ["Proposal"]),
    "a sum": ("What are our deals worth?", "aggregate_data", {"op": "sum", "field": "Amount"}, ["Amount"]),
}


@dataclass(frozen=True)
class Cost:
    work: str
    calls: int
    calls_after_approval: int | None
    largest_request: int


class _Measuring(FakeOpenAI):
    def __init__(self):
        super().__init__()
        self.sizes = []

    def check(self, http, body):
        self.sizes.append(int(http.headers["Content-Length"]))
        super().check(http, body)


def costs(person, role):
    changes = CHANGES if role == "admin" else {"a record edit": CHANGES["a record edit"]}
    return [_cost(person, work, *request) for work, request in (changes | QUESTIONS).items()]


def _cost(person, work, message, tool, arguments, needed):
    with _model() as fake:
        mark = {"final": True} if work in CHANGES else {}
        fake.will({"calls": [[tool, {"object": "Deals", **arguments, **mark}]]})
        turn = person.chat(message, agent=None)
        calls = len(fake.sizes)
        if work in CHANGES:
            [receipt] = person.approve(turn)["changes"]
            person.tool("undo_change", change=receipt["change"])
    first = fake.requests[0]
    assert tool in tool_names(first), f"the model would have had to load {tool}"
    assert all(name in first["messages"][0]["content"] for name in ["Deals", *needed]), (
        "it would have had to ask"
    )
    assert '\\"error\\"' not in json.dumps(fake.requests[-1]["messages"]) and not fake.refused
    return Cost(work, calls, len(fake.sizes) - calls if work in CHANGES else None, max(fake.sizes))


@contextmanager
def _model():
    try:
        with _Measuring() as fake, patch.dict(os.environ, fake.environment):
            settings.cache_clear()
            models._load.cache_clear()
            yield fake
    finally:
        settings.cache_clear()
        models._load.cache_clear()
