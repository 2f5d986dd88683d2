from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from countersign.db import migrate
from countersign.db.connections import application_url
from countersign.errors import Conflict
from countersign.installation import install
from countersign.local.postgres import OWNER


def test_a10_two_migrators_at_once_and_then_a_third(stack, team):
    team.tamper(f"CREATE DATABASE empty OWNER {OWNER}")
    url = make_conninfo(stack.postgres.url(OWNER), dbname="empty")
    with ThreadPoolExecutor() as threads:
        applied = sorted(threads.map(install, [url] * 2, [application_url()] * 2))
    assert applied == [[], list(migrate.migration_files())]
    assert install(url, application_url()) == []
    with psycopg.connect(url) as owner:
        assert owner.execute("SELECT bool_and(indisvalid) FROM pg_index").fetchone() == (True,)


def test_a10_an_edited_migration_is_refused(stack, monkeypatch):
    edited = migrate.migration_files() | {"0001_platform.sql": "SELECT 1"}
    monkeypatch.setattr(migrate, "migration_files", lambda: edited)
    with pytest.raises(Conflict, match="0001_platform"):
        install(stack.postgres.url(OWNER), application_url())


def test_a_release_whose_functions_could_not_log_in_is_refused(stack):
    with pytest.raises(Conflict, match="password authentication failed") as refused:
        install(stack.postgres.url(OWNER), make_conninfo(application_url(), password="stale-secret"))
    assert "stale-secret" not in refused.value.message


@pytest.mark.parametrize(
    "ddl",
    [
        "CREATE SCHEMA s",
        "CREATE TABLE public.t ()",
        "CREATE TEMP TABLE t ()",
        "ALTER TABLE ai.frame ADD c int",
    ],
)
def test_a10_the_application_role_can_run_no_ddl(team, ddl):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        team.sql(f"{ddl}; SELECT 1")
