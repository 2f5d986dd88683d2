"""A tool with an outside effect, and its receiver, which honours the key and logs all that it is sent."""

import threading

import httpx2
from pydantic import BaseModel
from werkzeug import Response

from countersign.agent.tooling import Changed, delivery, write_tool
from countersign.workspace.drafts import Draft
from countersign.workspace.names import Arguments

HTTP = httpx2.Client(timeout=3, trust_env=False, limits=httpx2.Limits(max_keepalive_connections=0))


class Letter(BaseModel):
    to: str
    text: str


@delivery(honours_key=True)
def deliver(letter: Letter, key: str) -> None:
    HTTP.post(letter.to, content=letter.text, headers={"Idempotency-Key": key}).raise_for_status()


class PostLetter(Arguments):
    to: str
    values: dict[str, str]  # as a record's, so that a client treats the two alike


@write_tool("create", needs="member", sends=deliver)
def post_letter(draft: Draft, args: PostLetter) -> Changed:
    """Post a letter."""
    draft.send(Letter(to=args.to, text=args.values["Name"]))
    return Changed(change=draft.change)


class Letterbox:
    def __init__(self, note, faults):
        self._note, self._faults, self._keys, self._lock = note, faults, set(), threading.Lock()

    def __call__(self, request):
        faults, key, text = self._faults(), request.headers["Idempotency-Key"], request.get_data(as_text=True)
        with self._lock:
            if key in self._keys:
                faults.count("repeats that the receiver ignored")
            else:
                self._keys.add(key)
                self._note("applied", name=text)
        return Response(status=500 if faults.loses_answer() else 204)
