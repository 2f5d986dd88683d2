from uuid import UUID

from fastapi import Response

from countersign.evaluations import orders, results, suites
from countersign.evaluations.orders import RunRequest
from countersign.evaluations.results import CaseReport, EvalRun, Verdict
from countersign.evaluations.suites import SuiteVersion
from countersign.evaluations.suites.format import Suite
from countersign.routing import paging
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router

router = new_router("evaluations")


class RunReport(EvalRun):
    cases: list[Verdict]


@router.post("/eval-suites")
def publish_suite(session: SignedIn, body: Suite) -> SuiteVersion:
    """Publish a suite.  A published version never changes. The same content again returns the first."""
    with acting(session, "agent.manage") as (tx, caller):
        return orders.publish(tx, caller, body)


@router.get("/eval-suites")
def list_suites(session: SignedIn, limit: Limit = 50, cursor: paging.Cursor = None) -> Page[SuiteVersion]:
    """List every version of every suite, newest first."""
    with acting(session, "agent.manage") as (tx, _):
        found = suites.newest(tx, limit + 1, paging.place(cursor))
    places = [(version.published_at, version.id) for version in found]
    return Page(items=found[:limit], next_cursor=paging.next_cursor(places, limit))


@router.get("/eval-suites/{name}")
def get_suite(session: SignedIn, name: str, version: str | None = None) -> Suite:
    with acting(session, "agent.manage") as (tx, _):
        return suites.load(tx, suites.find(tx, name, version).id)


@router.post("/eval-runs", status_code=202)
def start_eval_run(session: SignedIn, body: RunRequest, response: Response) -> EvalRun:
    """Start a run.  It runs in the background, against the configured model, at this workspace's expense."""
    with acting(session, "agent.manage") as (tx, caller):
        run = orders.start(tx, caller, body)
    response.headers["Location"] = f"/eval-runs/{run.id}"
    return run


@router.get("/eval-runs")
def list_eval_runs(
    session: SignedIn, agent: str | None = None, limit: Limit = 50, cursor: paging.Cursor = None
) -> Page[EvalRun]:
    """List the runs, newest first."""
    with acting(session, "agent.manage") as (tx, _):
        found = results.newest(tx, agent, limit + 1, paging.place(cursor))
    places = [(run.created_at, run.id) for run in found]
    return Page(items=found[:limit], next_cursor=paging.next_cursor(places, limit))


@router.get("/eval-runs/{run_id}")
def get_eval_run(session: SignedIn, run_id: UUID) -> RunReport:
    """Get a run, with the cases judged so far."""
    with acting(session, "agent.manage") as (tx, _):
        run = results.load(tx, run_id)
        return RunReport(**dict(run), cases=results.verdicts(tx, run_id)[: run.judged])


@router.get("/eval-runs/{run_id}/cases/{case_id}")
def get_eval_case(session: SignedIn, run_id: UUID, case_id: str) -> CaseReport:
    with acting(session, "agent.manage") as (tx, _):
        return results.case_report(tx, results.load(tx, run_id).id, case_id)


@router.post("/eval-runs/{run_id}/cancel")
def cancel_eval_run(session: SignedIn, run_id: UUID) -> EvalRun:
    """Cancel the run.  It ends as `failed`, and keeps the cases judged so far."""
    with acting(session, "agent.manage") as (tx, _):
        return orders.cancel(tx, run_id)
