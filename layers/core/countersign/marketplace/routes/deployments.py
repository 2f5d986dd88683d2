"""A workspace's side of the catalog: the agents that it deploys, and each agent's skill."""

from typing import TypeVar

from countersign.conversations.chat import ShortText
from countersign.db import refusals
from countersign.governance import grants
from countersign.identity.callers import Caller
from countersign.marketplace import assignments, deployments
from countersign.marketplace.assignments import Assignment, AssignmentChanges, Policy
from countersign.marketplace.deployments import Deployment, Terms
from countersign.marketplace.termination import cancel_runs
from countersign.messages import translate
from countersign.routing import paging
from countersign.routing.requests import Limit, Page, SignedIn, acting, new_router
from countersign.tasks import invocations

router = new_router("deployments")

T = TypeVar("T", Deployment, Assignment)


class DeploymentRequest(Terms):
    agent: ShortText


@router.post("/deployments", status_code=201)
def deploy_agent(session: SignedIn, body: DeploymentRequest) -> Deployment:
    """Deploy an agent from the marketplace.

    It starts on trial, and runs once its skill is certified and switched on.
    """
    with acting(session, "agent.manage") as (tx, caller):
        return _worded_for(caller, deployments.deploy(tx, body.agent, body, caller.id))


@router.get("/deployments")
def list_deployments(session: SignedIn, limit: Limit = 50, cursor: paging.Cursor = None) -> Page[Deployment]:
    """List the workspace's deployments, newest first."""
    time, last_id = paging.place(cursor) or (None, None)
    condition = "(deployed_at, id) < (%(time)s, %(id)s)" if cursor else "true"
    with acting(session, "agent.manage") as (tx, caller):
        found = deployments.select(tx, condition, limit + 1, time=time, id=last_id)
    places = [(deployment.deployed_at, deployment.id) for deployment in found]
    return Page(
        items=[_worded_for(caller, deployment) for deployment in found[:limit]],
        next_cursor=paging.next_cursor(places, limit),
    )


@router.get("/deployments/{agent}")
def get_deployment(session: SignedIn, agent: str) -> Deployment:
    with acting(session, "agent.manage") as (tx, caller):
        return _worded_for(caller, deployments.find(tx, agent))


@router.put("/deployments/{agent}")
def change_deployment(session: SignedIn, agent: str, body: Terms) -> Deployment:
    with acting(session, "agent.manage") as (tx, caller):
        return _worded_for(caller, deployments.change(tx, agent, body))


@router.post("/deployments/{agent}/pause")
def pause_deployment(session: SignedIn, agent: str) -> Deployment:
    """Pause the agent.  Once it returns, no call of the agent commits. Its tasks and cards wait."""
    with acting(session, "agent.manage") as (tx, caller):
        return _worded_for(caller, deployments.pause(tx, agent))


@router.post("/deployments/{agent}/resume")
def resume_deployment(session: SignedIn, agent: str) -> Deployment:
    with acting(session, "agent.manage") as (tx, caller):
        tx.after_commit(invocations.start_worker)
        return _worded_for(caller, deployments.resume(tx, agent))


@router.post("/deployments/{agent}/terminate")
def terminate_deployment(session: SignedIn, agent: str) -> Deployment:
    """End the deployment.  Its unfinished tasks and waiting cards are canceled. What it has already written stays."""
    with acting(session, "agent.manage") as (tx, caller):
        deployment = deployments.terminate(tx, agent)
    cancel_runs(session.tenant_id, deployment.id)
    return _worded_for(caller, deployment)


@router.get("/agents/{agent}/skill")
def get_skill_assignment(session: SignedIn, agent: str) -> Assignment:
    with acting(session, "agent.manage") as (tx, caller):
        return _worded_for(caller, assignments.of_agent(tx, grants.find_agent(tx, agent)))


@router.put("/agents/{agent}/skill")
def change_skill_assignment(session: SignedIn, agent: str, body: AssignmentChanges) -> Assignment:
    """Assign another version of the agent's skill, or switch it on or off."""
    with acting(session, "agent.manage") as (tx, caller):
        return _worded_for(caller, assignments.change(tx, grants.find_agent(tx, agent), body))


@router.get("/agents/{agent}/skill/policy")
def get_skill_policy(session: SignedIn, agent: str) -> Policy:
    with acting(session, "agent.manage") as (tx, _):
        return assignments.policy(tx, grants.find_agent(tx, agent))


@router.put("/agents/{agent}/skill/policy")
def change_skill_policy(session: SignedIn, agent: str, body: Policy) -> Policy:
    with acting(session, "agent.manage") as (tx, _):
        return assignments.change_policy(tx, grants.find_agent(tx, agent), body)


def _worded_for(caller: Caller, answer: T) -> T:
    """Say the obstacle, which is one of the database's refusals, in the caller's language."""
    if answer.obstacle is None:
        return answer
    message = refusals.message("skill_unavailable", answer.obstacle, {})
    return answer.model_copy(update={"obstacle": translate(message, caller.language)})
