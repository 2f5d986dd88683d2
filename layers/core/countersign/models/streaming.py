"""Put a streamed reply together, by the same rules for every provider."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from countersign.db import as_json
from countersign.errors import Malformed
from countersign.governance.costs import BYTES_PER_TOKEN
from countersign.messages import _
from countersign.models import failures, waiting
from countersign.models.messages import ModelError, Reply, Request, ToolCall, Usage
from countersign.models.thinking_tags import VisibleText
from countersign.models.waiting import Event
from countersign.settings import settings
from countersign.text import digest, load_json

CONNECT_SECONDS = 5
# A fast model that repeats itself soon meets the output limit. A slow one would take half an hour.
LOOP_SECONDS = 60
LOOP_CHARACTERS = 1000


def silence_allowed(request: Request) -> float:
    return max(request.first_token_seconds, settings().model_timeout_seconds)


@dataclass
class PartialCall:
    id: str
    name: str
    arguments: str = ""
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def is_whole(self) -> bool:
        return bool(self.arguments.strip()) and self.finish(cut_off=False).fault is None

    def finish(self, *, cut_off: bool) -> ToolCall:
        if cut_off:
            return self._faulty("The output limit cut the reply off at this call. Send less at once.")
        try:
            arguments = load_json(self.arguments.strip() or "{}")
        except Malformed as problem:
            return self._faulty(problem.message)
        if not isinstance(arguments, dict):
            return self._faulty("The arguments must be a JSON object.")
        return ToolCall(id=self.id, name=self.name, arguments=arguments, extra=self.extra)

    def _faulty(self, fault: str) -> ToolCall:
        return ToolCall(id=self.id, name=self.name, fault=fault, extra=self.extra)


class PartialReply:
    def __init__(self, request: Request, on_text: Callable[[str], None]) -> None:
        self.calls: list[PartialCall] = []
        self.thoughts: dict[int, dict[str, list[Any]]] = {}  # by block, the fragments of each part
        self.usage = Usage()
        self._request, self._on_text = request, on_text
        self._stop_reason: str | None = None
        self._visible = VisibleText()
        self._output = ""  # all that the model has written, shown or not
        self._began_at = self._heard_at = self._shown_at = time.monotonic()

    def say(self, text: str | None) -> None:
        if text:
            self.hear(text)
            self._show(self._visible.add(text))

    def think(self, block: int, part: str, fragment: str | bytes) -> None:
        self.hear(fragment if part != "signature" and isinstance(fragment, str) else "")
        self.thoughts.setdefault(block, {}).setdefault(part, []).append(fragment)

    def begin_call(self, call_id: str, name: str) -> PartialCall:
        self.hear(name)
        self.calls.append(PartialCall(call_id, name))
        return self.calls[-1]

    def extend_call(self, call: PartialCall, arguments: str) -> None:
        self.hear(arguments)
        call.arguments += arguments

    def hear(self, output: str) -> None:
        """Only output ends a silence. A keep-alive does not."""
        if output:
            self._output += output
            self._heard_at = time.monotonic()

    def stop(self, reason: str | None) -> None:
        self._stop_reason = reason or self._stop_reason

    def follow(
        self, read: Callable[[Callable[[Event | None], None]], None], take: Callable[[Event], None]
    ) -> str | None:
        """Take each event that `read` emits, for as long as the model is worth waiting for. Returns its stop reason."""
        try:
            with closing(waiting.events(read)) as events:
                for event in events:
                    if event is not None:
                        take(event)
                    self._check()
        except ModelError as error:
            if self._output:
                error.billed = True
                if failures.may_recur(error):
                    error.symptom = error.symptom or digest(self._output)
            raise
        self._show(self._visible.end())
        return self._stop_reason

    def broken_off(self) -> ModelError:
        """The stream ended in good order, but not as a reply does."""
        error = failures.broken_off(symptom=self._stop_reason or digest(self._output))
        error.billed = bool(self._output)
        return error

    def finish(self, reasoning: list[dict[str, Any]], prefix: str, *, cut_off: bool) -> Reply:
        if cut_off and not self.calls:
            raise failures.truncated()
        # Even if the last call's arguments look whole, the model must learn that its batch was not.
        calls = [call.finish(cut_off=cut_off and call is self.calls[-1]) for call in self.calls]
        return Reply(
            text=self._visible.text,
            calls=calls,
            reasoning=reasoning,
            usage=self._estimate() if self.usage == Usage() else self.usage,
            prefix=prefix if reasoning else "",
        )

    def _show(self, text: str) -> None:
        if text:
            self._shown_at = time.monotonic()
            self._on_text(text)

    def _check(self) -> None:
        now = time.monotonic()
        if now - self._heard_at > silence_allowed(self._request):
            raise failures.timed_out()
        if now - self._began_at > LOOP_SECONDS and _ends_in_a_loop(self._output):
            raise failures.reply_broken(_("The model kept repeating itself, so it was stopped."))
        waiting.report(now - self._shown_at)

    def _estimate(self) -> Usage:
        return Usage(
            input_tokens=len(as_json(self._request).encode()) // BYTES_PER_TOKEN,
            output_tokens=len(self._output.encode(errors="replace")) // BYTES_PER_TOKEN,
        )


def _ends_in_a_loop(output: str) -> bool:
    """Whether its end is one passage, five times or more."""
    end = output[-LOOP_CHARACTERS:]
    return len(end) == LOOP_CHARACTERS and end[: LOOP_CHARACTERS * 4 // 5] in end[1:]
