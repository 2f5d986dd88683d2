"""Show a live run to the sockets that follow its conversation."""

import time

from countersign.approvals.cards import Card
from countersign.conversations import events
from countersign.conversations.frames import Progressed, Reset, Thinking, Token, ToolUsed
from countersign.db import Tx, transaction
from countersign.models.messages import ToolResult
from countersign.tasks import Task, leases

COALESCE_SECONDS = 0.08
RECHECK_SECONDS = 0.5
THINKING_SECONDS = 1.0
MIN_RECORDS_FOR_PROGRESS = 1000


class Stream:
    def __init__(self, task: Task, listeners: list[str], *, restarted: bool) -> None:
        self._task = task
        self._listeners = listeners
        self._sent: str | None = None if restarted else ""  # None: whatever an earlier attempt sent
        self._unsent: list[str] = []
        self._flushed_at = 0.0
        self._checked_at = time.monotonic()
        self._told_thinking: set[str] = set()  # the listeners that know of this silence

    def text(self, text: str) -> None:
        self._told_thinking.clear()
        self._unsent.append(text)
        if time.monotonic() - self._flushed_at >= COALESCE_SECONDS:
            self.flush()

    def flush(self) -> None:
        if text := "".join(self._unsent):
            self._unsent.clear()
            self._send(Token(text=text, offset=len(self._sent or "")))
            self._sent = (self._sent or "") + text
            self._flushed_at = time.monotonic()

    def waiting(self, quiet_seconds: float) -> None:
        """The model has shown nothing new for so long."""
        self._recheck()
        if quiet_seconds >= COALESCE_SECONDS:
            self.flush()
        if quiet_seconds >= THINKING_SECONDS and not self._told_thinking.issuperset(self._listeners):
            self._broadcast(Thinking())
            self._told_thinking = set(self._listeners)

    def rewind(self, kept: str) -> None:
        self._told_thinking.clear()
        self._unsent.clear()
        if self._sent != kept:
            if self._sent != "":
                self._send(Reset())
            self._sent, self._unsent = "", [kept]
            self.flush()

    def progress(self, done: int, total: int) -> None:
        """Long work holds no fence until its end, so this is where it stops early if the run was ended."""
        if done and time.monotonic() - self._checked_at >= RECHECK_SECONDS:
            with transaction(self._task.tenant_id) as tx:
                leases.check(tx, self._task)
                self._listeners = events.listeners(tx, self._task.conversation_id)
            self._checked_at = time.monotonic()
        if total >= MIN_RECORDS_FOR_PROGRESS:
            self._broadcast(Progressed(done=done, total=total))

    def tool_finished(self, tx: Tx, result: ToolResult) -> None:
        events.emit(
            tx, self._task, ToolUsed(call_id=result.call_id, tool=result.tool, error_code=result.error_code)
        )

    def card_went_stale(self, tx: Tx, card: Card) -> None:
        events.show_card(tx, self._task, card)

    def _send(self, frame: Token | Reset) -> None:
        self._recheck()
        self._broadcast(frame)

    def _recheck(self) -> None:
        """Pick up a client that has reconnected, and stop the model once the run is canceled."""
        if time.monotonic() - self._checked_at >= RECHECK_SECONDS:
            with leases.holding(self._task) as tx:
                self._listeners = events.listeners(tx, self._task.conversation_id)
            self._checked_at = time.monotonic()

    def _broadcast(self, frame: Token | Reset | Thinking | Progressed) -> None:
        task = self._task
        frame.conversation_id, frame.task_id = task.conversation_id, task.id
        self._listeners = events.broadcast(task.tenant_id, self._listeners, frame)
