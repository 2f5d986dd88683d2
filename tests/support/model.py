"""A scripted model that refuses the histories that real providers refuse."""

import itertools
import threading

from countersign.models.messages import Reply, ToolCall, ToolResult, Usage, UserMessage

_ids = itertools.count(1)


def call(tool, /, **arguments):
    return ToolCall(id=f"c{next(_ids)}", name=tool, arguments=arguments)


def check_history(messages):
    assert isinstance(messages[0], UserMessage), "the history must start with the user"
    assert not isinstance(messages[-1], Reply), "the history must not end with the model"
    owed, seen = [], set()
    for message in messages:
        if isinstance(message, ToolResult):
            assert message.call_id in owed, "a result answers no call"
            owed.remove(message.call_id)
            continue
        assert not owed, "a call has no result"
        calls = message.calls if isinstance(message, Reply) else []
        assert message.text.strip() or calls, "a message is blank"
        owed = [one.id for one in calls]
        assert not seen & set(owed) and len(set(owed)) == len(owed), "a call id is repeated"
        seen |= set(owed)
    assert not owed, "a call has no result"


class ScriptedModel:
    """Each line of the script answers one request. When it runs out, the model says "Done."

    A line is text, a call, a list of calls and text, an exception to raise, or a function of
    (request, on_text) that returns one of these.
    """

    name = "scripted"

    def __init__(self):
        self.script = []
        self.requests = []
        self.refused = []

    def will(self, *lines):
        self.script += lines

    @property
    def results(self):
        """The tool results in the latest request, oldest first."""
        return [message.content for message in self.requests[-1].messages if isinstance(message, ToolResult)]

    def reply(self, request, on_text):
        try:
            check_history(request.messages)
        except AssertionError as fault:
            self.refused.append(str(fault))
            raise
        self.requests.append(request)
        line = self.script.pop(0) if self.script else "Done."
        if callable(line):
            line = line(request, on_text)
        if isinstance(line, BaseException):
            raise line
        parts = line if isinstance(line, list) else [line]
        text = "".join(part for part in parts if isinstance(part, str))
        if text:
            on_text(text)
        calls = [part for part in parts if isinstance(part, ToolCall)]
        return Reply(text=text, calls=calls, usage=Usage(input_tokens=100, output_tokens=10))


class Stall:
    """A line of a script that waits until the test lets it go on."""

    def __init__(self, then="Done.", first=""):
        self.reached, self.released = threading.Event(), threading.Event()
        self.then, self.first = then, first

    def __call__(self, request, on_text):
        if self.first:
            on_text(self.first)
        self.reached.set()
        assert self.released.wait(30)
        return self.then

    def wait(self):
        assert self.reached.wait(30)

    def release(self):
        self.released.set()
