"""LangGraph's Postgres saver, confined to one task's tenant. It writes only in its worker's fenced transaction."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from countersign.db import Row, Tx, transaction
from countersign.db.connections import pool
from countersign.tasks import Task

Statement = tuple[str, tuple[Any, ...]]


class FencedSaver(PostgresSaver):
    """It serves one invocation of the graph. Its writes wait for `save`, so that they commit with the card."""

    def __init__(self, task: Task) -> None:
        super().__init__(pool(), serde=JsonPlusSerializer(allowed_msgpack_modules=None))
        self._task = task
        self._writes: list[Statement] = []
        self.start: CheckpointTuple | None = None

    def stored(self, config: RunnableConfig) -> CheckpointTuple | None:
        return super().get_tuple(config)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.start

    def save(self, tx: Tx) -> None:
        tx.defer("SET LOCAL search_path = langgraph")
        for sql, params in self._writes:
            tx.defer(sql, *params)
        tx.defer("SET LOCAL search_path TO DEFAULT")

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[Any]:
        """The saver asks for a pipeline when it only writes."""
        with self.lock:
            yield _Writer(self._writes) if pipeline else _Reader(self._task)


class _Reader:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._rows: list[Row] = []

    def execute(self, sql: str, params: tuple[Any, ...]) -> None:
        with transaction(self._task.tenant_id) as tx:
            tx.defer("SET LOCAL search_path = langgraph")
            tx.commit_with_next_query()
            self._rows = tx.rows(sql, *params)

    def fetchone(self) -> Row | None:
        return next(iter(self._rows), None)


class _Writer:
    def __init__(self, writes: list[Statement]) -> None:
        self._writes = writes

    def execute(self, sql: str, params: tuple[Any, ...]) -> None:
        self._writes.append((sql, params))

    def executemany(self, sql: str, rows: Iterable[tuple[Any, ...]]) -> None:
        self._writes += [(sql, params) for params in rows]
