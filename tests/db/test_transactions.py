import pytest
from psycopg.errors import DivisionByZero
from psycopg_pool import PoolTimeout

from countersign.db import Tx, transaction, transactions
from countersign.db.connections import pool
from countersign.governance import credits
from tests.support.clients import eventually, refusal
from tests.support.crashes import fail_once, kill_connections


def test_a8_a_failed_reconnection_gives_the_dead_connection_back_once(team, monkeypatch):
    pool().pop_stats()
    with pytest.raises(PoolTimeout), transaction(team.id) as tx:
        kill_connections(team)
        fail_once(monkeypatch, transactions, "borrow", PoolTimeout)
        tx.value("SELECT 1")
    assert pool().get_stats()["returns_bad"] == 1  # each return has the pool open a replacement
    assert team.count("platform.tenant") == 1


def test_a_request_that_stalls_in_its_transaction_is_told_to_try_again(team, configure, monkeypatch):
    def stall(tx, *_):
        backend = tx.value("SELECT pg_backend_pid()")
        eventually(
            lambda: not team.tamper("SELECT pid FROM pg_stat_activity WHERE pid = %(pid)s", pid=backend)
        )

    configure(TASK_LEASE_SECONDS=0.2)
    monkeypatch.setattr(credits, "reserve", stall)
    refused = refusal(team.admin.chat, "hi")
    assert (refused.status, refused.code) == (503, "database_unavailable")


def test_later_queries_share_a_round_trip_and_see_only_what_came_before_them(team, monkeypatch):
    send, trips = Tx._send, []
    monkeypatch.setattr(Tx, "_send", lambda tx, *ending: trips.append(ending) or send(tx, *ending))
    sql = "SELECT name FROM identity.actor WHERE external_id = 'viewer'"
    with transaction(team.id) as tx:
        before = tx.later(sql)
        tx.defer("UPDATE identity.actor SET name = 'Renamed'")
        after = tx.later(sql)
        assert before.get() != after.get() == [{"name": "Renamed"}]
    assert trips == [(), ("COMMIT",)]


def test_a_transaction_that_is_not_kept_answers_and_leaves_nothing(team):
    with transaction(team.id, keep=False) as tx:
        renamed = tx.later("UPDATE identity.actor SET name = 'Renamed' RETURNING name")
        tx.after_commit(lambda: pytest.fail("it ran"))
    assert renamed.get() and not team.count("identity.actor WHERE name = 'Renamed'")


def test_later_rows_are_told_apart_from_the_statements_around_them(team):
    with transaction(team.id) as tx:
        first = tx.later("SELECT 1 AS n")
        tx.defer("SELECT 2 AS n; SELECT 3 AS n")
        nothing, last = tx.later("SELECT 4 AS n WHERE false"), tx.later("SELECT 5 AS n")
    assert (first.get(), nothing.get(), last.get()) == ([{"n": 1}], [], [{"n": 5}])


def test_a_write_that_would_carry_its_commit_survives_a_dead_connection_once(team):
    before = team.sql("SELECT balance FROM platform.ai_credit_account")[0]["balance"]
    kill_connections(team)
    with transaction(team.id) as tx:
        tx.later("UPDATE platform.ai_credit_account SET balance = balance + 1 RETURNING balance")
    assert team.sql("SELECT balance FROM platform.ai_credit_account") == [{"balance": before + 1}]


def test_an_earlier_statement_s_error_is_not_a_savepoint_s(team):
    with pytest.raises(DivisionByZero), transaction(team.id) as tx:
        tx.defer("SELECT 1 / 0")
        with tx.savepoint():
            pytest.fail("the block ran")


@pytest.fixture
def sending_ahead(monkeypatch):
    monkeypatch.setattr(transactions, "MAX_QUEUED_CHARACTERS", 0)


def test_the_failure_of_what_was_sent_ahead_stops_the_commit(team, sending_ahead):
    with pytest.raises(DivisionByZero), transaction(team.id) as tx:
        tx.defer("UPDATE platform.tenant SET name = 'Renamed'")
        tx.defer("SELECT pg_sleep(0.05), 1 / (random() * 0)::integer")
        assert tx._running
    assert team.admin.get("/workspace")["name"] != "Renamed"


def test_a_savepoint_takes_back_what_was_sent_ahead_with_its_failure(team, sending_ahead):
    with transaction(team.id) as tx:
        with pytest.raises(DivisionByZero), tx.savepoint():
            tx.defer("SELECT 1 / 0")
        with pytest.raises(KeyError), tx.savepoint():
            tx.defer("SELECT 1 / 0")
            raise KeyError
        assert tx.value("SELECT 2") == 2
