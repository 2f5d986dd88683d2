from typing import Annotated

from pydantic import BaseModel, StringConstraints

from countersign.conversations.chat import Command
from countersign.governance import kill_switch
from countersign.governance.kill_switch import Directive, Event, ScopeType
from countersign.logs import isolated
from countersign.routing.requests import Limit, Verified, managing, new_router
from countersign.tasks import invocations
from countersign.worker.kill_switch import finish_killed

router = new_router("kill switch")


class DirectiveRequest(Command):
    scope_type: ScopeType
    scope_ref: Annotated[str, StringConstraints(min_length=1, max_length=500)] | None = None
    directive: Directive


class KillSwitchState(BaseModel):
    stops: list[Event]
    events: list[Event]


@router.post("/kill-switch")
def issue_directive(claims: Verified, body: DirectiveRequest) -> Event:
    """Kill, suspend or resume a scope.

    Once a kill or a suspend has answered, no agent's write in its scope commits.
    """
    with managing(claims) as (tx, issuer):
        scope_ref = kill_switch.find_scope(tx, body.scope_type, body.scope_ref)
        event = kill_switch.record(tx, body.scope_type, scope_ref, body.directive, issuer)
    with isolated("killed"):  # the directive stands whatever happens here, and the tick does the same
        finish_killed(tx.tenant_id)
        if body.directive == "resume":
            invocations.start_worker()
    return event


@router.get("/kill-switch")
def get_kill_switch(claims: Verified, limit: Limit = 50) -> KillSwitchState:
    """Get the stops in force, and the latest directives, newest first."""
    with managing(claims) as (tx, _):
        return KillSwitchState(
            stops=kill_switch.current_stops(tx), events=kill_switch.recent_events(tx, limit)
        )
