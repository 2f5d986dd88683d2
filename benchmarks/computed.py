"""Formulas and rollups, beside plain fields and plain writes."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count

from benchmarks import accounts
from benchmarks.accounts import MAX_AMOUNT, call
from benchmarks.figures import Figure, medians, milliseconds, peak_megabytes
from tests.support.workspaces import Team

ROUNDS = 51
TWICE = {"object": "Accounts", "name": "Twice", "type": "formula", "formula": "{Amount} * 2"}


def measure(stack, scale):
    team, children, size = Team(stack), round(100_000 * scale), round(1_000_000 * scale)
    accounts.create(team.id)
    call(team.id, "create_object", name="Groups", fields=[{"name": "Name", "type": "text"}])
    call(team.id, "create_record", object="Groups", values={"Name": "All"})
    relation = {"source_object": "Accounts", "target_object": "Groups", "cardinality": "many_to_one"}
    call(team.id, "create_relation", **relation, name="Group")
    _import(
        team, accounts.csv(range(children)).replace(b"\n", b",All\n").replace(b"All", b"Group", 1) + b",All"
    )
    team.tamper("VACUUM ANALYZE")

    seconds, megabytes = _add_apart(team, TWICE)
    yield Figure(f"Adding a formula, {children:,} records", seconds, "s")
    yield Figure("", megabytes, "MB", at_most=512)
    total = {"name": "Total", "type": "rollup", "relation": "Accounts", "op": "sum", "field": "Amount"}
    seconds, megabytes = _add_apart(team, {"object": "Groups", **total})
    yield Figure(f"Adding a rollup, {children:,} children", seconds, "s")
    yield Figure("", megabytes, "MB", at_most=512)
    yield _feeding(team, Team(stack), children)

    for start in range(children, size, children):
        _import(team, accounts.csv(range(start, start + children)))
    team.tamper("VACUUM ANALYZE")
    yield from _reads(team, size)


def _import(team, content):
    call(team.id, "import_records", object="Accounts", file=accounts.upload(team.id, content))


def _add_apart(team, spec):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        measured = process.submit(_add, team.id, spec).result()
    team.tamper("VACUUM ANALYZE")
    return measured


def _add(tenant_id, spec):
    call(tenant_id, "list_objects")  # imports and the first connection are not the work
    return milliseconds(lambda: call(tenant_id, "create_field", **spec)) / 1000, peak_megabytes(os.getpid())


def _feeding(team, plain, children):
    """The plain write is in a workspace that has no computed field."""
    accounts.create(plain.id)
    _import(plain, accounts.csv(range(100)))
    amounts = count(1)

    def edit(of):
        return lambda: call(
            of.id, "update_record", object="Accounts", record="#7", values={"Amount": next(amounts)}
        )

    feeding, alone = medians([edit(team), edit(plain)], ROUNDS)
    kept = call(team.id, "get_record", object="Groups", record="#1")["values"]["Total"]
    assert kept == call(team.id, "aggregate_data", object="Accounts", op="sum", field="Amount")["value"]
    return Figure(
        f"A write that feeds a rollup of {children:,}", feeding, "ms", "a plain write", alone, at_most_times=3
    )


def _reads(team, size):
    query = partial(partial, call, team.id, "query_data", object="Accounts", limit=20)
    low, high = MAX_AMOUNT // 2, MAX_AMOUNT // 2 + MAX_AMOUNT // 100
    fields = {"Twice": 2, "Amount": 1}
    questions = {
        "Range": [
            query(filters=[{"field": name, "op": "between", "value": [low * factor, high * factor]}])
            for name, factor in fields.items()
        ],
        "Top 20": [query(sort=[{"field": name, "direction": "desc"}]) for name in fields],
    }
    for work, (ours, plain) in questions.items():
        assert ours()["records"] == plain()["records"] != [], work
        mine, theirs = medians([ours, plain], ROUNDS)
        yield Figure(
            f"{work} on a formula, {size:,} records", mine, "ms", "a plain field", theirs, at_most_times=2
        )
