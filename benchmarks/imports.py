"""Import a file, look for duplicates, export it and convert a column, each in a process of its own."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

from benchmarks import accounts
from benchmarks.figures import Figure, milliseconds, peak_megabytes
from tests.support.workspaces import Team


def measure(stack, scale):
    small, large = round(10_000 * scale), round(100_000 * scale)
    before, after = (_each_step(Team(stack), rows) for rows in (small, large))
    for work, (seconds, megabytes) in after.items():
        yield Figure(f"{work}, {large:,} rows", seconds, "s", f"{small:,}", before[work][0], at_most_times=12)
        if work == "Import":
            with accounts.plain_table(stack) as plain:
                content = accounts.csv(range(large))
                copied = milliseconds(lambda: accounts.copy(plain, content)) / 1000  # noqa: B023
            yield Figure("", seconds, "s", "COPY into the plain table", copied, at_most_times=5)
        yield Figure("", megabytes, "MB", at_most=512)


def _each_step(team, rows):
    accounts.create(team.id)
    file = accounts.upload(team.id, accounts.csv(range(rows)))
    steps = {
        "Import": ("import_records", {"file": file}),
        "Finding duplicates": ("find_duplicates", {"fields": ["Name", "Amount"]}),
        "Export as CSV": ("export_records", {"all_columns": True}),
        "Export as xlsx": ("export_records", {"all_columns": True, "format": "xlsx"}),
        "Type conversion": ("change_field_type", {"field": "Staff", "type": "number"}),
    }
    measured = {}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as process:
        for work, (tool, args) in steps.items():
            measured[work] = process.submit(_timed, team.id, tool, **args).result()
            team.tamper("ANALYZE")  # as autovacuum soon would
    assert (
        accounts.call(team.id, "aggregate_data", object="Accounts", op="avg", field="Staff")["count"] == rows
    )
    return measured


def _timed(tenant_id, tool, **args):
    accounts.call(tenant_id, "list_objects")  # imports and the first connection are not the work
    elapsed = milliseconds(lambda: accounts.call(tenant_id, tool, object="Accounts", **args))
    return elapsed / 1000, peak_megabytes(os.getpid())
