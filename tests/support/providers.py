"""Point the configured model at a loopback fake."""

from contextlib import contextmanager

import pytest

from countersign import models
from countersign.models.messages import ModelError, Reply, Request, ToolResult, ToolSpec, UserMessage

TOOLS = [ToolSpec("look", "Looks.", {"type": "object", "properties": {}})]
HI = UserMessage(text="hi")


@contextmanager
def serving(kind, configure, **which):
    with kind(**which) as fake:
        configure(**fake.environment, NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")
        models._load.cache_clear()
        yield fake
    models._load.cache_clear()
    assert not fake.refused


def ask(messages=None, on_text=lambda text: None, **options):
    usual = {"instructions": "Instructions.", "context": "Context.", "tools": TOOLS}
    return models.configured_model().reply(Request(messages=messages or [HI], **usual | options), on_text)


def step(messages, **options):
    """The messages, then the model's reply as the transcript would give it back, and a result for each call."""
    reply = Reply.model_validate_json(ask(messages, **options).model_dump_json())
    reply.model = models.configured_model().name
    for position, call in enumerate(reply.calls):
        call.id = call.id or f"call_{len(messages)}_{position}"
    return [*messages, reply, *(ToolResult(call_id=c.id, tool=c.name, content={}) for c in reply.calls)]


def error_of(*messages, **options):
    with pytest.raises(ModelError) as raised:
        ask(list(messages), **options)
    return raised.value
