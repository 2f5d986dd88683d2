"""Bring a database to this release's schema. Safe to repeat, and to run from several processes at once."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row

from countersign.db.connections import CONNECT_SECONDS
from countersign.errors import Conflict
from countersign.messages import _, listed

Owner = psycopg.Connection[DictRow]

BOOTSTRAP = """
    CREATE SCHEMA IF NOT EXISTS platform;
    CREATE SCHEMA IF NOT EXISTS langgraph;
    CREATE TABLE IF NOT EXISTS platform.migration (
        name text PRIMARY KEY,
        checksum text NOT NULL,
        applied_at timestamptz NOT NULL DEFAULT now()
    )"""

INVALID_CHECKPOINT_INDEXES = """
    SELECT relname FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE NOT indisvalid AND relnamespace = 'langgraph'::regnamespace"""


@contextmanager
def sole_migrator(owner_url: str) -> Iterator[Owner]:
    with psycopg.connect(owner_url, autocommit=True, row_factory=dict_row, prepare_threshold=None) as owner:
        # Polled, not awaited: the checkpointer builds indexes CONCURRENTLY, which waits for every open
        # statement, and would deadlock with one that is blocked on this lock.
        take_lock = "SELECT WHERE pg_try_advisory_lock(hashtext('countersign.migrate'))"
        while not owner.execute(take_lock).rowcount:
            time.sleep(0.1)
        yield owner


def migration_files() -> dict[str, str]:
    found = (files("countersign.db") / "migrations").iterdir()
    return dict(sorted((file.name, file.read_text("utf-8")) for file in found if file.name.endswith(".sql")))


def apply_migrations(owner: Owner) -> list[str]:
    """Apply each new file in a transaction of its own, and return their names."""
    owner.execute(BOOTSTRAP)
    _set_up_checkpointer(owner)
    applied = {row["name"]: row["checksum"] for row in owner.execute("SELECT * FROM platform.migration")}
    scripts = migration_files()
    checksums = {name: hashlib.sha256(script.encode()).hexdigest() for name, script in scripts.items()}
    if edited := [name for name in applied if checksums.get(name, applied[name]) != applied[name]]:
        raise Conflict("migration_changed", _("Changed after it was applied: {files}.", files=listed(edited)))
    new = [name for name in scripts if name not in applied]
    for name in new:
        with owner.transaction():
            owner.execute(scripts[name].encode())
            owner.execute("INSERT INTO platform.migration VALUES (%s, %s)", [name, checksums[name]])
    return new


def create_application_login(owner: Owner, application_url: str) -> None:
    """The functions' login owns nothing: it has only what is granted to `authenticated`."""
    login = conninfo_to_dict(application_url)
    name = str(login["user"])
    if name == owner.info.user:
        raise Conflict("owner_as_application", _("The functions must not connect as the schema's owner."))
    if not owner.execute("SELECT FROM pg_roles WHERE rolname = %s", [name]).rowcount:
        verifier = owner.pgconn.encrypt_password(str(login["password"]).encode(), name.encode()).decode()
        create = sql.SQL("CREATE ROLE {} LOGIN PASSWORD {} IN ROLE authenticated")
        owner.execute(create.format(sql.Identifier(name), verifier))
    try:
        psycopg.connect(application_url, connect_timeout=CONNECT_SECONDS).close()
    except psycopg.OperationalError as error:
        raise Conflict(
            "application_login_failed", _("The functions could not log in: {cause}", cause=str(error))
        ) from None


def _set_up_checkpointer(owner: Owner) -> None:
    from langgraph.checkpoint.postgres import PostgresSaver

    owner.execute("SET search_path = langgraph")
    PostgresSaver(owner).setup()
    for index in owner.execute(INVALID_CHECKPOINT_INDEXES).fetchall():  # left by a migrator that died
        owner.execute(sql.SQL("REINDEX INDEX {}").format(sql.Identifier(index["relname"])))
    owner.execute("RESET search_path")
