"""Close the runs of an agent whose deployment has ended."""

from uuid import UUID

from countersign import conversations, tasks
from countersign.conversations import endings
from countersign.db import transaction
from countersign.errors import Conflict
from countersign.messages import _

UNFINISHED = "tenant_agent_deployment_id = %(id)s AND completed_at IS NULL AND kind <> 'job'"


def cancel_runs(tenant_id: UUID, deployment_id: UUID) -> None:
    """Cancel the deployment's unfinished tasks.

    Call it after the termination has committed, because a worker holds its conversation while it waits for that.
    """
    why = Conflict(
        "deployment_terminated", _("The agent was terminated. The receipt lists all that it changed.")
    )
    with transaction(tenant_id) as tx:
        unfinished = tasks.select(tx, f"{UNFINISHED} ORDER BY turn DESC", id=deployment_id)
    for found in unfinished:
        with transaction(tenant_id) as tx:
            conversations.lock(tx, found.conversation_id)
            if (task := tasks.load(tx, found.id)).completed_at is None:
                endings.finish(tx, task, "canceled", why)
