"""Claim and finish tasks that do nothing, from a long backlog: one process, four at a time."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import procrastinate

from benchmarks.figures import Figure
from countersign.tasks import invocations
from countersign.worker import jobs
from tests.support import backlog
from tests.support.workspaces import Team

CONCURRENCY = 4
WORKSPACES = 10


def measure(stack, scale):
    waiting, seconds = round(100_000 * scale), max(20 * scale, 2)
    ours, theirs = _our_rate(stack, waiting, seconds), asyncio.run(_their_rate(stack, waiting, seconds))
    yield Figure(
        f"Empty tasks, {waiting:,} waiting", ours, "a second", "Procrastinate", theirs, at_least_times=1.3
    )


def _our_rate(stack, waiting, seconds):
    teams = [Team(stack) for _ in range(WORKSPACES)]
    for team in teams:
        backlog.add_jobs(team, waiting // WORKSPACES)
    team.tamper("UPDATE agents.agent_task SET input = %(input)s", input=EMPTY_JOB)
    team.tamper("VACUUM ANALYZE")
    began = time.perf_counter()

    def seconds_left():
        return 900 if time.perf_counter() - began < seconds else 0

    with (
        patch.object(jobs.ToolCall, "perform", lambda *_: {}),
        patch.object(invocations, "seconds_left", seconds_left),
        ThreadPoolExecutor(CONCURRENCY) as threads,
    ):
        list(
            threads.map(
                stack.functions.call, ["scheduler"] * CONCURRENCY, [{"drain_queue": True}] * CONCURRENCY
            )
        )
    elapsed = time.perf_counter() - began
    [done] = team.tamper("SELECT count(*) FROM agents.agent_task WHERE status = 'completed'")
    return done["count"] / elapsed


EMPTY_JOB = '{"work": {"type": "tool", "tool": "nothing", "args": {}}, "language": "en"}'


async def _their_rate(stack, waiting, seconds):
    stack.postgres.create_database("peer")
    app = procrastinate.App(
        connector=procrastinate.PsycopgConnector(conninfo=stack.postgres.url(database="peer"))
    )

    @app.task(name="nothing")
    async def nothing():
        pass

    async with app.open_async():
        await app.schema_manager.apply_schema_async()
        await nothing.batch_defer_async(*[{}] * waiting)
        await app.connector.execute_query_async("ANALYZE")
        began = time.perf_counter()
        worker = app.run_worker_async(concurrency=CONCURRENCY, wait=False, install_signal_handlers=False)
        await asyncio.wait([running := asyncio.create_task(worker)], timeout=seconds)
        sql = "SELECT count(*) FROM procrastinate_jobs WHERE status = 'succeeded'"
        elapsed, done = time.perf_counter() - began, await app.connector.execute_query_one_async(sql)
        running.cancel()
        await asyncio.wait([running])
    return done["count"] / elapsed
