"""Questions of a large object, beside the same object at a tenth of the size, and beside a plain table."""

import multiprocessing
import os
import statistics
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial

from benchmarks import accounts
from benchmarks.accounts import MAX_AMOUNT, call
from benchmarks.figures import Figure, medians, milliseconds
from countersign.db.connections import close_pool
from countersign.local.postgres import APPLICATION, DATABASE
from tests.support.workspaces import Team

ROUNDS = 51
OWNERS, REPORTS = 20, 4
ROWS_IN_A_FILE = 100_000
PLAIN = "a plain table"


def measure(stack, scale):
    team, small, large = Team(stack), round(100_000 * scale), round(1_000_000 * scale)
    accounts.create(team.id)
    with accounts.plain_table(stack) as plain:
        _grow(team, plain, range(small))
        before = _questions(team, plain)
        close_pool()
        plain.execute(f"CREATE DATABASE small TEMPLATE {DATABASE}")
        _grow(team, plain, range(small, large))
        with _client_of(stack, "small") as of_small, _client_of(stack, DATABASE) as of_large:
            for work, (ours, sql) in _questions(team, plain).items():
                # The sizes take turns, so that a slow spell of the machine falls on both alike.
                times = [
                    (of_large(ours), of_small(before[work][0]), milliseconds(partial(_fetch, plain, sql)))
                    for _ in range(ROUNDS)
                ]
                mine, earlier, theirs = map(statistics.median, zip(*times, strict=True))
                yield Figure(f"{work}, {large:,} records", mine, "ms", f"{small:,}", earlier, at_most_times=2)
                yield Figure("", mine, "ms", PLAIN, theirs)

        asked = {"object": "Accounts", "op": "sum", "field": "Amount", "group_by": "Stage"}
        ours = partial(call, team.id, "aggregate_data", **asked)
        sums = partial(_fetch, plain, "SELECT stage, sum(amount)::text, count(*) FROM account GROUP BY stage")
        assert sorted(tuple(group.values()) for group in ours()["groups"]) == sorted(sums())
        mine, theirs = medians([ours, sums], 7)
        yield Figure(f"Grouped sum, {large:,} records", mine, "ms", PLAIN, theirs, at_most_times=5)
    yield from _team_reads(team, large)


def _team_reads(team, size):
    """A manager's reads beside those of one of their four reports. Twenty members own the records in turn."""
    team.admin.put("/roles/manager", levels={"read": "team"})
    team.member("manager", role="manager")
    for number in range(OWNERS):
        team.member(f"rep{number}", role="sales", manager="manager" if number < REPORTS else None)
    team.tamper(
        """UPDATE workspace.record SET owner_id = actor.id FROM identity.actor
        WHERE record.tenant_id = %(tenant)s AND actor.tenant_id = %(tenant)s
            AND external_id = 'rep' || (number %% %(owners)s)""",
        owners=OWNERS,
    )
    team.tamper("VACUUM ANALYZE")
    questions = {
        "first page": {},
        "equality, a fifth match": {"filters": [{"field": "Stage", "op": "eq", "value": "Won"}]},
        "top 20": {"sort": [{"field": "Amount", "direction": "desc"}]},
    }
    for work, asked in questions.items():
        reads = [
            partial(accounts.call_as, team.id, user, "query_data", object="Accounts", limit=20, **asked)
            for user in ("manager", "rep0")
        ]
        assert all(read()["records"] for read in reads), work
        of_team, of_own = medians(reads, 21)
        yield Figure(f"Level team, {work}, {size:,} records", of_team, "ms", "own", of_own, at_most_times=2)


@contextmanager
def _client_of(stack, database):
    """Times a call in a process of its own, as a process has one database."""
    url = stack.postgres.url(APPLICATION, database)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _use, [url]) as process:
        yield lambda work: process.submit(milliseconds, work).result()


def _use(url):
    os.environ["DATABASE_URL"] = url


def _grow(team, plain, numbers):
    for start in range(0, len(numbers), ROWS_IN_A_FILE):
        content = accounts.csv(numbers[start : start + ROWS_IN_A_FILE])
        call(team.id, "import_records", object="Accounts", file=accounts.upload(team.id, content))
        accounts.copy(plain, content)
    team.tamper("VACUUM ANALYZE")  # as autovacuum soon would
    plain.execute("VACUUM ANALYZE")
    plain.execute("CHECKPOINT")


def _questions(team, plain):
    """Each as a tool call and as SQL. A range takes in 1% of the records, at either size."""
    query = partial(partial, call, team.id, "query_data", object="Accounts", limit=20)
    name, low, high = accounts.name(77), MAX_AMOUNT // 2, MAX_AMOUNT // 2 + MAX_AMOUNT // 100
    word = name.split()[1]
    by_amount = [{"field": "Amount", "direction": "desc"}]
    cursor = _cursor_at(team, by_amount, low)
    questions = {
        "Equality, one match": (
            query(filters=[{"field": "Name", "op": "eq", "value": name}]),
            f"name = '{name}'",
        ),
        "Equality, a fifth match": (
            query(filters=[{"field": "Stage", "op": "eq", "value": "Won"}]),
            "stage = 'Won' ORDER BY id",
        ),
        "Range": (
            query(filters=[{"field": "Amount", "op": "between", "value": [low, high]}]),
            f"amount BETWEEN {low} AND {high} ORDER BY id",
        ),
        "Top 20": (query(sort=by_amount), "true ORDER BY amount DESC"),
        "A page halfway down": (query(sort=by_amount, cursor=cursor), f"amount < {low} ORDER BY amount DESC"),
        "Search, one match": (partial(call, team.id, "search_records", query=word), f"name ILIKE '%{word}%'"),
    }
    for work, (ours, condition) in questions.items():
        sql = f"SELECT * FROM account WHERE {condition} LIMIT 20"
        assert len(ours()["records"]) == len(_fetch(plain, sql)) > 0, work
        questions[work] = ours, sql
    return questions


def _cursor_at(team, sort, amount):
    cursor = None
    while True:
        page = call(
            team.id, "query_data", object="Accounts", sort=sort, limit=200, fields=["Amount"], cursor=cursor
        )
        cursor = page["next_cursor"]
        if int(page["records"][-1]["values"]["Amount"]) <= amount:
            return cursor


def _fetch(plain, sql):
    return plain.execute(sql).fetchall()
