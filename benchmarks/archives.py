"""Export a workspace to an archive and restore it, each job in a process of its own so that its memory shows."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace
from unittest.mock import patch
from uuid import UUID

from benchmarks import accounts
from benchmarks.figures import Figure, milliseconds, peak_megabytes
from countersign.archives import jobs
from countersign.tasks import invocations
from countersign.worker import runner
from tests.support import archives
from tests.support.workspaces import Team

PARENTS = 100


def measure(stack, scale):
    small, large = round(10_000 * scale), round(100_000 * scale)
    teams = {records: _filled(Team(stack), records) for records in (large, small)}
    teams[large].tamper("ANALYZE")  # as autovacuum soon would
    before, after = (_move(teams[records], Team(stack), records) for records in (small, large))
    for work, (seconds, megabytes) in after.items():
        title = f"{work}, {large:,} linked records with their history"
        yield Figure(title, seconds, "s", f"{small:,}", before[work][0], at_most_times=12)
        yield Figure("", megabytes, "MB", at_most=512)


def _move(source, target, records):
    with patch.object(source.stack.functions, "notify"):  # so that only `_run` takes the jobs
        exported, export_cost = _run(source, source.admin.post("/archives"))
        archive = archives.download(source.admin, exported["file"])
        restored, restore_cost = _run(target, archives.start_restore(target.admin, archive))
    assert (restored["contents"]["records"], restored["contents"]["links"]) == (records + PARENTS, records)
    return {"Archive export": export_cost, "Archive restore": restore_cost}


def _filled(team, records):
    accounts.create(team.id)
    groups = "\n".join(["Name", *(f"Group {number}" for number in range(PARENTS))])
    accounts.call(team.id, "import_records", object="Groups", text=groups)
    ends = {"source_object": "Accounts", "target_object": "Groups"}
    accounts.call(team.id, "create_relation", **ends, name="Group", cardinality="many_to_one")
    header, *rows = accounts.csv(range(records)).decode().splitlines()
    lines = [f"{header},Group", *(f"{row},#{number % PARENTS + 1}" for number, row in enumerate(rows))]
    accounts.call(
        team.id, "import_records", object="Accounts", file=accounts.upload(team.id, "\n".join(lines).encode())
    )
    return team


def _run(team, job):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        cost = process.submit(_timed, team.id, UUID(job["id"])).result()
    return archives.result(team.admin, job), cost


def _timed(tenant_id, task_id):
    runner.RUNNERS["archive"] = lambda job, attempt: jobs.run(job)
    accounts.call(tenant_id, "list_objects")  # imports and the first connection are not the work
    invocations.current.set(SimpleNamespace(aws_request_id="benchmark"))
    return milliseconds(lambda: runner.run_task(tenant_id, task_id)) / 1000, peak_megabytes(os.getpid())
