"""A transaction that sees one tenant's rows, and saves round trips by sending statements together."""

import itertools
import select
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID
from weakref import WeakKeyDictionary

import psycopg
from psycopg import ClientCursor, Connection
from psycopg.errors import IdleInTransactionSessionTimeout, QueryCanceled
from psycopg.rows import DictRow
from pydantic_core import from_json, to_json

from countersign.db import deadlines, refusals
from countersign.db.connections import borrow, pool
from countersign.settings import settings

Row = dict[str, Any]

MAX_QUEUED_CHARACTERS = 1_000_000
TRUSTED_IDLE_SECONDS = 10
LOCK_WAIT_SECONDS = 20

# A worker that stalls inside a transaction must lose its locks before its lease runs out.
# Left to choose, Postgres plans the guards' lookups afresh on every call, which costs more than running them.
BEGIN = """BEGIN;
    SET LOCAL app.current_tenant_id = %(tenant)s;
    SET LOCAL plan_cache_mode = force_generic_plan;
    SET LOCAL lock_timeout = %(lock_ms)s;
    SET LOCAL idle_in_transaction_session_timeout = %(idle_ms)s"""

_CANNOT_FAIL = ("SAVEPOINT ", "RELEASE ", "ROLLBACK TO ", "SET LOCAL lock_timeout ")
_MARKER = "the_next_result_is_awaited"
_last_commit: WeakKeyDictionary[Connection[DictRow], float] = WeakKeyDictionary()


class Fenced(Exception):
    """This worker no longer holds its task, and nothing that it was writing was kept."""


class Stopped(Fenced):
    """The kill switch refused one of this worker's calls. The task is still the worker's to end or requeue."""

    def __init__(self, directive: str) -> None:
        super().__init__(directive)
        self.directive = directive


def as_json(value: Any) -> str:
    """A parameter for a json or jsonb column."""
    return to_json(value).decode()


class _Gathered(BaseException):
    """Stops a reader at its first query, once `Tx.prefetch` has that query's text."""


class Tx:
    """Statements take %(name)s parameters. `defer` queues one to travel with the next query or the commit."""

    def __init__(self, tenant_id: UUID | None) -> None:
        self.tenant_id = tenant_id
        self.connection: Connection[DictRow] = borrow()
        self._binder = ClientCursor(self.connection)
        self._borrowed = True
        self._begun = self._ending = self._committed = self._gathering = False
        self._savepoints = itertools.count()
        self._queue: list[str] = []
        self._awaited: list[list[Row]] = []
        self._prefetched: dict[str, list[Row]] = {}
        self._after_commit: list[Callable[[], object]] = []
        self.marks: set[Hashable] = (
            set()
        )  # notes of what it holds, which a savepoint's rollback takes back too
        self.rehearsing = False  # whether what it now writes is sure to be rolled back
        self.defer(
            BEGIN,
            tenant=str(tenant_id or ""),
            lock_ms=LOCK_WAIT_SECONDS * 1000,
            idle_ms=int(settings().task_lease_seconds * 500),
        )

    def defer(self, sql: str, /, *positional: Any, **params: Any) -> None:
        self._add(self._bind(sql, positional or params))
        if sum(map(len, self._queue)) > MAX_QUEUED_CHARACTERS:
            self.flush()

    def later(self, sql: str, /, **params: Any) -> list[Row]:
        """As `defer`. The list is filled when the statement has been sent, at the latest by the commit."""
        return self._await(self._bind(sql, params))

    def rows(self, sql: str, /, *positional: Any, **params: Any) -> list[Row]:
        statement = self._bind(sql, positional or params)
        if self._gathering:
            raise _Gathered(statement)
        if statement in self._prefetched:
            return self._prefetched.pop(statement)
        self._add(statement)
        return self._send()

    def row(self, sql: str, /, **params: Any) -> Row | None:
        return next(iter(self.rows(sql, **params)), None)

    def one(self, sql: str, /, **params: Any) -> Row:
        [row] = self.rows(sql, **params)
        return row

    def value(self, sql: str, /, **params: Any) -> Any:
        """The first column of the first row, or None when there is no row."""
        row = self.row(sql, **params)
        return next(iter(row.values())) if row else None

    def prefetch(self, *readers: Callable[[], object]) -> None:
        """Fetch each reader's first query in one round trip, for when the reader is really called.

        Any other statement discards what is left, so a hint that has gone out of date costs only time.
        """
        statements = [self._first_query(reader) for reader in readers]
        self._prefetched = {statement: self._await(statement) for statement in statements}
        self.flush()

    def commit_with_next_query(self) -> None:
        """Saves the commit's own round trip. After that query, nothing can be sent or rolled back."""
        self._ending = True

    def flush(self) -> None:
        if self._queue:
            self._send()

    def wait_for_locks(self, seconds: float) -> None:
        """From now on, a statement that waits longer for one lock raises `LockNotAvailable`."""
        self.defer("SET LOCAL lock_timeout = %(ms)s", ms=int(seconds * 1000))

    def after_commit(self, action: Callable[[], object]) -> None:
        self._after_commit.append(action)

    @contextmanager
    def savepoint(self, *, keep: bool = True) -> Iterator[None]:
        """Undo the block's writes if it raises, or in any case when `keep` is false."""
        name = f"block_{next(self._savepoints)}"
        opening = f"SAVEPOINT {name}"
        self._add(opening)
        self._surface_errors()  # so that an earlier statement's error cannot pass for the block's
        actions, marks, rehearsing = len(self._after_commit), set(self.marks), self.rehearsing
        self.rehearsing = rehearsing or not keep
        try:
            yield
            self._surface_errors()
        except Exception:
            keep = False
            raise
        finally:
            self.rehearsing = rehearsing
            if not keep:
                self.marks = marks
                del self._after_commit[actions:]
                self._awaited = []
                self._queue = self._queue[: self._queue.index(opening) + 1] if opening in self._queue else []
                self._add(f"ROLLBACK TO {name}")
            self._add(f"RELEASE {name}")

    def _surface_errors(self) -> None:
        if not all(statement.startswith(_CANNOT_FAIL) for statement in self._queue):
            self.flush()

    def _bind(self, sql: str, params: Any) -> str:
        if not self._borrowed:
            raise RuntimeError("The transaction has ended.")
        return self._binder.mogrify(sql, params)

    def _add(self, statement: str) -> None:
        if self._committed or self._gathering:
            raise RuntimeError("No statement can be added now.")
        self._prefetched = {}
        self._queue.append(statement)

    def _await(self, statement: str) -> list[Row]:
        self._add(f"SELECT 1 AS {_MARKER}; {statement}")
        self._awaited.append([])
        return self._awaited[-1]

    def _first_query(self, reader: Callable[[], object]) -> str:
        self._gathering = True
        try:
            reader()
        except _Gathered as gathered:
            return str(gathered.args[0])
        finally:
            self._gathering = False
        raise RuntimeError("The reader made no query.")

    def _send(self) -> list[Row]:
        """Returns the rows of the last statement in the queue."""
        statements, awaited = self._queue, self._awaited
        self._queue, self._awaited = [], []
        # A send that may have to be repeated never carries the commit.
        self._committed = self._ending and (self._begun or _seems_alive(self.connection))
        ending = ["COMMIT"] * self._committed
        if deadlines.binds():
            statements, ending = _within_deadline(statements, ending)
        cursor = self._execute(";\n".join(statements + ending).encode())
        results = cursor.results()
        for rows in awaited:
            next(one for one in results if _first_column(one) == _MARKER.encode())
            rows += next(results).fetchall()
        last = cursor.set_result(-1 - len(ending) if statements else -1)
        return last.fetchall() if last.rownumber is not None else []

    def _execute(self, script: bytes) -> psycopg.Cursor[DictRow]:
        repeatable, self._begun = not (self._begun or self._committed), True
        try:
            try:
                return self.connection.execute(script)
            except psycopg.Error:
                if not (repeatable and self.connection.broken):
                    raise
            # It died while idle in the pool, and so have the others. Nothing was committed on it.
            self._close()
            pool().drain()
            self.connection, self._borrowed = borrow(), True
            self._binder = ClientCursor(self.connection)
            return self.connection.execute(script)
        except psycopg.Error as error:
            raise _translate(error) from None

    def _commit(self) -> None:
        self._ending = True
        while not self._committed:
            self._send()
        _last_commit[self.connection] = time.time()

    def _close(self) -> None:
        if not self._borrowed:
            return
        self._borrowed = False
        with suppress(psycopg.Error):
            self.connection.rollback()
        pool().putconn(self.connection)


@contextmanager
def transaction(tenant_id: UUID | None) -> Iterator[Tx]:
    """Commit when the block ends, and roll back if it raises. With no tenant, only global rows are seen."""
    tx = Tx(tenant_id)
    try:
        yield tx
        tx._commit()
    finally:
        tx._close()
    for action in tx._after_commit:
        deadlines.note_acceptance()
        action()


def _within_deadline(statements: list[str], ending: list[str]) -> tuple[list[str], list[str]]:
    """No statement may outlast the request's deadline, and the commit may not start after it."""
    left_ms = int(deadlines.seconds_left() * 1000)
    if left_ms <= 0:
        raise deadlines.Late
    # A transaction that has not begun, or has failed, takes no setting until its first statement has run.
    at = int(bool(statements) and statements[0].startswith(("BEGIN", "ROLLBACK TO ")))
    limited = [*statements[:at], f"SET LOCAL statement_timeout = {left_ms}", *statements[at:]]
    return limited, ending and [f"SELECT platform.require_time({left_ms})", *ending]


def _seems_alive(connection: Connection[DictRow]) -> bool:
    """A server that hangs up says so. A network drops a connection in silence, but only one that has idled."""
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    return time.time() - _last_commit.get(connection, 0) < TRUSTED_IDLE_SECONDS and not poller.poll(0)


def _first_column(cursor: psycopg.Cursor[DictRow]) -> bytes | None:
    return cursor.pgresult.fname(0) if cursor.pgresult and cursor.pgresult.nfields else None


def _translate(error: psycopg.Error) -> Exception:
    """Turn what agents.hold_task, guard 2 and platform.refuse raise into the application's errors."""
    state = error.sqlstate or ""
    if state == "CSFEN":
        return Fenced()
    if isinstance(error, IdleInTransactionSessionTimeout):  # psycopg files it under errors of the program
        return psycopg.OperationalError("The transaction stalled, so the database ended it.")
    if isinstance(error, QueryCanceled) and deadlines.binds():
        return deadlines.Late()
    if state == "KSTOP":
        return Stopped(str(error.diag.constraint_name))
    if state.startswith("CS"):
        details = from_json(error.diag.message_detail or "{}")
        return refusals.problem(
            int(state[2:]), str(error.diag.constraint_name), str(error.diag.message_primary), details
        )
    return error
