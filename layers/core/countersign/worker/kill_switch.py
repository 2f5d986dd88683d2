"""Close or hold back the runs that the kill switch stops."""

from uuid import UUID

from countersign import conversations, tasks
from countersign.conversations import endings
from countersign.db import Stopped, Tx, transaction
from countersign.errors import Conflict
from countersign.governance import kill_switch
from countersign.logs import isolated
from countersign.messages import _
from countersign.tasks import Task, leases, transitions

MAX_CLOSED_AT_ONCE = 200


def finish_killed(tenant_id: UUID | None = None) -> int:
    """Close killed runs, in one tenant or in all. It follows each stop, and the tick takes what that left."""
    with transaction(tenant_id) as tx:
        kill_switch.fence_stopped_tasks(tx)
        killed = tx.rows("SELECT * FROM agents.killed_tasks(%(most)s)", most=MAX_CLOSED_AT_ONCE)
    closed = 0
    for row in killed:
        with isolated("killed", task_id=row["id"]), transaction(row["tenant_id"]) as tx:
            conversations.lock(tx, row["conversation_id"])
            if (task := tasks.load(tx, row["id"])).completed_at is None:
                _cancel(tx, task)
                closed += 1
    return closed


def obey(task: Task, stop: Stopped) -> None:
    """For a worker whose call guard 2 has stopped. The call stays unanswered until a resume."""
    with leases.holding(task) as tx:
        if stop.directive == "kill":
            _cancel(tx, task)
        else:
            transitions.suspend(tx, task)


def _cancel(tx: Tx, task: Task) -> None:
    why = Conflict(
        "agent_killed", _("The kill switch ended this run. The receipt lists all that it changed.")
    )
    endings.finish(tx, task, "canceled", why)
