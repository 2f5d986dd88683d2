"""LangGraph's Postgres saver, with no connection of its own. It writes only in its worker's fenced transaction."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from countersign.db import Tx
from countersign.db.connections import pool

Statement = tuple[str, tuple[Any, ...]]


class FencedSaver(PostgresSaver):
    """It serves one invocation of the graph. Its writes wait for `save`, so that they commit with the card."""

    def __init__(self) -> None:
        super().__init__(pool(), serde=JsonPlusSerializer(allowed_msgpack_modules=None))
        self._writes: list[Statement] = []
        self.start: CheckpointTuple | None = None

    def restore(self, config: RunnableConfig, stored: dict[str, Any]) -> CheckpointTuple:
        """Make a checkpoint of what `agents.run_state` read. The graph's state is plain values, so it has no blobs."""
        writes = [
            (task, channel, self.serde.loads_typed((kind, bytes.fromhex(blob))))
            for task, channel, kind, blob in stored["writes"]
        ]
        place = {**config["configurable"], "checkpoint_ns": "", "checkpoint_id": stored["id"]}
        return CheckpointTuple(
            {"configurable": place}, stored["checkpoint"], stored["metadata"], None, writes
        )

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.start

    def save(self, tx: Tx) -> None:
        tx.defer("SET LOCAL search_path = langgraph")
        for sql, params in self._writes:
            tx.defer(sql, *params)
        tx.defer("SET LOCAL search_path TO DEFAULT")

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[Any]:
        with self.lock:
            yield _Writer(self._writes)


class _Writer:
    def __init__(self, writes: list[Statement]) -> None:
        self._writes = writes

    def execute(self, sql: str, params: tuple[Any, ...]) -> None:
        self._writes.append((sql, params))

    def executemany(self, sql: str, rows: Iterable[tuple[Any, ...]]) -> None:
        self._writes += [(sql, params) for params in rows]
