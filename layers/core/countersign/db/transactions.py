"""A transaction that sees one tenant's rows, and saves round trips by sending statements together."""

import itertools
import select
import time
from collections.abc import Callable, Generator, Hashable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, cast
from uuid import UUID
from weakref import WeakKeyDictionary

import psycopg
from psycopg import ClientCursor, Connection, generators
from psycopg.errors import IdleInTransactionSessionTimeout, QueryCanceled, error_from_result
from psycopg.pq import ExecStatus
from psycopg.rows import DictRow, scalar_row
from pydantic_core import from_json, to_json

from countersign.db import deadlines, refusals
from countersign.db.connections import borrow, pool
from countersign.db.pending import Pending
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

_CANNOT_FAIL = ("BEGIN", "SAVEPOINT ", "RELEASE ", "ROLLBACK TO ", "SET LOCAL ")
_MARKER = "the_next_result_is_awaited"  # a deferred string may hold several statements, so results cannot be counted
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


class Tx:
    """Statements take %(name)s parameters. `defer` and `later` queue one for the next query or the commit."""

    def __init__(self, tenant_id: UUID | None) -> None:
        self.tenant_id = tenant_id
        self.connection: Connection[DictRow] = borrow()
        # Notes of what the transaction holds. The rollback of a savepoint takes them back too.
        self.marks: set[Hashable] = set()
        self.rehearsing = False  # whether what it now writes is sure to be rolled back
        self._binder = ClientCursor(self.connection)
        self._borrowed, self._begun = True, False
        self._savepoints = itertools.count()
        self._queue: list[str] = []
        self._awaited: list[list[list[Row]]] = []  # for each `later` in the queue, where its rows are to go
        self._after_commit: list[Callable[[], object]] = []
        self._running = False  # whether statements have been sent ahead, and not yet answered
        self.defer(
            BEGIN,
            tenant=str(tenant_id or ""),
            lock_ms=LOCK_WAIT_SECONDS * 1000,
            idle_ms=int(settings().task_lease_seconds * 500),
        )

    def defer(self, sql: str, /, *positional: Any, **params: Any) -> None:
        self._queue.append(self._bind(sql, positional or params))
        if sum(map(len, self._queue)) > MAX_QUEUED_CHARACTERS:
            self._send_ahead()

    def later(self, sql: str, /, **params: Any) -> Pending[list[Row]]:
        """Queue a query. Its rows can be read in the transaction, or after it."""
        arrived: list[list[Row]] = []
        self._queue.append(f"SELECT 1 AS {_MARKER}; {self._bind(sql, params)}")
        self._awaited.append(arrived)

        def read() -> list[Row]:
            if not arrived:
                self.flush()
            [rows] = arrived
            return rows

        return Pending(read)

    def rows(self, sql: str, /, *positional: Any, **params: Any) -> list[Row]:
        self._queue.append(self._bind(sql, positional or params))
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

    @contextmanager
    def stream(self, sql: str, /, **params: Any) -> Iterator[Iterator[Any]]:
        """Give each row's first column as it arrives, however many there are. The block may run no other statement."""
        self.flush()
        values = self.connection.cursor(row_factory=scalar_row).stream(self._bind(sql, params).encode())
        with closing(cast(Generator[Any, None, None], values)):  # until then, it holds the connection
            yield values

    def flush(self) -> None:
        if self._queue:
            self._send()
        self._catch_up()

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
        self._queue.append(opening)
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
                with suppress(Exception):  # they are being rolled back, and so is their failure
                    self._catch_up()
                self.marks = marks
                del self._after_commit[actions:]
                self._awaited = []
                self._queue = self._queue[: self._queue.index(opening) + 1] if opening in self._queue else []
                self._queue.append(f"ROLLBACK TO {name}")
            self._queue.append(f"RELEASE {name}")

    def _surface_errors(self) -> None:
        self._catch_up()
        if not all(statement.startswith(_CANNOT_FAIL) for statement in self._queue):
            self.flush()

    def _bind(self, sql: str, params: Any) -> str:
        if not self._borrowed:
            raise RuntimeError("The transaction has ended.")
        return self._binder.mogrify(sql, params)

    def _send_ahead(self) -> None:
        """Have the database start on the queue while the caller prepares what follows it."""
        if self._awaited or not self._begun or deadlines.binds():
            self.flush()
            return
        self._catch_up()
        script, self._queue = ";\n".join(self._queue).encode(), []
        self.connection.pgconn.send_query(script)
        self._running = True
        self.connection.wait(generators.send(self.connection.pgconn))

    def _catch_up(self) -> None:
        """Wait for what was sent ahead, and raise its error."""
        if self._running:
            self._running = False
            for result in self.connection.wait(generators.fetch_many(self.connection.pgconn)):
                if result.status == ExecStatus.FATAL_ERROR:
                    raise _translate(error_from_result(result))

    def _send(self, ending: str | None = None) -> list[Row]:
        """Send the queue, and with it the COMMIT or ROLLBACK if one is given. Returns the last statement's rows."""
        statements, awaited = self._queue, self._awaited
        self._queue, self._awaited = [], []
        self._catch_up()
        if deadlines.binds():
            statements = _within_deadline(statements, commits=ending == "COMMIT")
        cursor = self._execute(";\n".join([*statements, ending] if ending else statements).encode(), ending)
        results = cursor.results()
        for arrived in awaited:
            next(result for result in results if _first_column(result) == _MARKER.encode())
            arrived.append(next(results).fetchall())
        last = cursor.set_result(-1)
        return last.fetchall() if last.rownumber is not None else []

    def _execute(self, script: bytes, ending: str | None) -> psycopg.Cursor[DictRow]:
        repeatable, self._begun = not self._begun and ending != "COMMIT", True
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
        if not (self._begun or _seems_alive(self.connection)):
            self.flush()  # a send that may have to be repeated must not carry the commit
        self._send("COMMIT")
        _last_commit[self.connection] = time.time()

    def _close(self) -> None:
        if not self._borrowed:
            return
        self._borrowed = False
        with suppress(Exception):
            self._catch_up()
        with suppress(psycopg.Error):
            self.connection.rollback()
        pool().putconn(self.connection)


@contextmanager
def transaction(tenant_id: UUID | None, *, keep: bool = True) -> Iterator[Tx]:
    """Commit when the block ends. Roll back if it raises, or in any case when `keep` is false.

    With no tenant, only global rows are seen.
    """
    tx = Tx(tenant_id)
    tx.rehearsing = not keep
    try:
        yield tx
        if not keep:
            tx._send("ROLLBACK")
            return
        tx._commit()
    finally:
        tx._close()
    for action in tx._after_commit:
        deadlines.note_acceptance()
        action()


@contextmanager
def snapshot(tenant_id: UUID) -> Iterator[Tx]:
    """A transaction that only reads, and sees the tenant's rows as they were at its first query."""
    with transaction(tenant_id, keep=False) as tx:
        tx.defer("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield tx


def _within_deadline(statements: list[str], *, commits: bool) -> list[str]:
    """No statement may outlast the request's deadline, and the commit may not start after it."""
    left_ms = int(deadlines.seconds_left() * 1000)
    if left_ms <= 0:
        raise deadlines.Late
    # A transaction that has not begun, or has failed, takes no setting until its first statement has run.
    at = int(bool(statements) and statements[0].startswith(("BEGIN", "ROLLBACK TO ")))
    limited = [*statements[:at], f"SET LOCAL statement_timeout = {left_ms}", *statements[at:]]
    return [*limited, f"SELECT platform.require_time({left_ms})"] if commits else limited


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
