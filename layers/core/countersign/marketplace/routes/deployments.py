"""A workspace's side of the catalog: the agents that it deploys, and each agent's skill."""

from countersign.conversations.chat import ShortText
from countersign.governance import grants
from countersign.marketplace import assignments, deployments
from countersign.marketplace.assignments import Assignment, AssignmentChanges, Policy
from countersign.marketplace.deployments import Deployment, Terms
from countersign.marketplace.termination import cancel_runs
from countersign.routing import paging
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router
from countersign.tasks import invocations

router = new_router("deployments")


class DeploymentRequest(Terms):
    agent: ShortText


@router.post("/deployments", status_code=201)
def deploy_agent(session: SignedIn, body: DeploymentRequest) -> Deployment:
    """It starts on trial, and runs once its skill is certified and switched on."""
    with acting(session, "agent.manage") as (tx, caller):
        return deployments.deploy(tx, body.agent, body, caller.id)


@router.get("/deployments")
def list_deployments(session: SignedIn, limit: Limit = 50, cursor: paging.Cursor = None) -> Page[Deployment]:
    """Newest first."""
    time, last_id = paging.place(cursor) or (None, None)
    condition = "(deployed_at, id) < (%(time)s, %(id)s)" if cursor else "true"
    with acting(session, "agent.manage") as (tx, _):
        found = deployments.select(tx, condition, limit + 1, time=time, id=last_id)
    places = [(one.deployed_at, one.id) for one in found]
    return Page(items=found[:limit], next_cursor=paging.next_cursor(places, limit))


@router.get("/deployments/{agent}")
def get_deployment(session: SignedIn, agent: str) -> Deployment:
    with acting(session, "agent.manage") as (tx, _):
        return deployments.find(tx, agent)


@router.put("/deployments/{agent}")
def change_deployment(session: SignedIn, agent: str, body: Terms) -> Deployment:
    with acting(session, "agent.manage") as (tx, _):
        return deployments.change(tx, agent, body)


@router.post("/deployments/{agent}/pause")
def pause_deployment(session: SignedIn, agent: str) -> Deployment:
    """Once it returns, no call of the agent commits. Its tasks and cards wait."""
    with acting(session, "agent.manage") as (tx, _):
        return deployments.pause(tx, agent)


@router.post("/deployments/{agent}/resume")
def resume_deployment(session: SignedIn, agent: str) -> Deployment:
    with acting(session, "agent.manage") as (tx, _):
        tx.after_commit(invocations.start_worker)
        return deployments.resume(tx, agent)


@router.post("/deployments/{agent}/terminate")
def terminate_deployment(session: SignedIn, agent: str) -> Deployment:
    """Its unfinished tasks and waiting cards are canceled. What it has already written stays."""
    with acting(session, "agent.manage") as (tx, _):
        deployment = deployments.terminate(tx, agent)
    cancel_runs(session.tenant_id, deployment.id)
    return deployment


@router.get("/agents/{agent}/skill")
def get_skill_assignment(session: SignedIn, agent: str) -> Assignment:
    with acting(session, "agent.manage") as (tx, _):
        return assignments.of_agent(tx, grants.find_agent(tx, agent))


@router.put("/agents/{agent}/skill")
def change_skill_assignment(session: SignedIn, agent: str, body: AssignmentChanges) -> Assignment:
    """Assign another version of the agent's skill, or switch it on or off."""
    with acting(session, "agent.manage") as (tx, _):
        return assignments.change(tx, grants.find_agent(tx, agent), body)


@router.get("/agents/{agent}/skill/policy")
def get_skill_policy(session: SignedIn, agent: str) -> Policy:
    with acting(session, "agent.manage") as (tx, _):
        return assignments.policy(tx, grants.find_agent(tx, agent))


@router.put("/agents/{agent}/skill/policy")
def change_skill_policy(session: SignedIn, agent: str, body: Policy) -> Policy:
    with acting(session, "agent.manage") as (tx, _):
        return assignments.change_policy(tx, grants.find_agent(tx, agent), body)
