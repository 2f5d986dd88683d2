"""A model that never answers the same twice, so a step that is asked again cannot pass for a replay."""

import secrets
import time

from countersign.models.messages import Reply, Usage, UserMessage
from tests.support.model import call, check_history

OBJECT = "Marks"
SHARED = "Shared"  # people write to this one directly too
CONTESTED = (1, 2, 3)  # the numbers of its records that everyone edits


def message(request_id, batches):
    """Ask for one card for each of `batches`, with that many new records on it, or for "#2" an edit of that record."""
    return " ".join([request_id, *map(str, batches)])


def mark(slot):
    """A record's name. Its slot says which of the user's wishes it fulfils; the rest is new each time."""
    return f"{slot}/{secrets.token_hex(4)}"


def slot_of(name):
    return name.partition("/")[0]


def _calls(slot, batch):
    if batch.startswith("#"):
        return [call("update_record", object=SHARED, record=batch, values={"Note": mark(slot)})]
    return [
        call("create_record", object=OBJECT, values={"Name": mark(f"{slot}.{at}")})
        for at in range(int(batch))
    ]


def proposal(request_id, records, letters, letterbox):
    """The calls of an outside agent: so many new records, and so many letters."""
    targets = [("create_record", {"object": OBJECT})] * records + [
        ("post_letter", {"to": letterbox})
    ] * letters
    return [
        {"tool": tool, "args": {**target, "values": {"Name": mark(f"{request_id}.{at}")}}}
        for at, (tool, target) in enumerate(targets)
    ]


class FickleModel:
    name = "fickle"

    def reply(self, request, on_text):
        check_history(request.messages)
        start = max(at for at, one in enumerate(request.messages) if isinstance(one, UserMessage))
        request_id, *batches = request.messages[start].text.split()
        step = sum(isinstance(one, Reply) for one in request.messages[start:])
        words = [f"{secrets.token_hex(2)} " for _ in range(3)]
        for word in words:
            on_text(word)
            time.sleep(0.02)
        calls = _calls(f"{request_id}.{step}", batches[step]) if step < len(batches) else []
        return Reply(text="".join(words), calls=calls, usage=Usage(input_tokens=100, output_tokens=10))
