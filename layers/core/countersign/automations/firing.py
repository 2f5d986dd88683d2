"""What schedules and triggers share: a transaction for each tenant, and one task for each occurrence."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from psycopg import OperationalError

from countersign.conversations import background
from countersign.conversations.background import Order
from countersign.db import Row, Tx, news, transaction
from countersign.errors import Problem
from countersign.identity.callers import load_language
from countersign.logs import isolated
from countersign.messages import _
from countersign.tasks import Task, TaskInput
from countersign.workspace.access import Workspace
from countersign.workspace.automations import runs
from countersign.workspace.automations.readiness import Unready
from countersign.workspace.automations.runs import Cause
from countersign.workspace.structure import Automation, Structure, lock_structure

NOTE = "\n\n[An automation's run. "  # follows the goal, and holds the cause


def for_each_tenant(work: Callable[[Tx, Structure], int], tenants: str, **params: Any) -> int:
    """Do the work in each tenant that the SQL function `tenants` lists, and count the tasks started.

    A tenant that fails, is busy or is in another tick's hands keeps its work for the next tick.
    """
    with transaction(None) as tx:
        waiting = tx.rows(f"SELECT id FROM {tenants} id", **params)
    started = 0
    for tenant in waiting:
        with isolated("automations"):
            started += _work_if_free(tenant["id"], work)
    return started


def lock_tenant(tx: Tx) -> None:
    """Lock the tenant's automations outside a tick, so that no two transactions start its runs at once."""
    tx.defer(
        "SELECT pg_advisory_xact_lock(hashtextextended(%(name)s, 0))", name=f"automations:{tx.tenant_id}"
    )


def _work_if_free(tenant_id: UUID, work: Callable[[Tx, Structure], int]) -> int:
    with transaction(tenant_id) as tx:
        try_lock = "SELECT pg_try_advisory_xact_lock(hashtextextended(%(name)s, 0))"
        if not tx.value(try_lock, name=f"automations:{tenant_id}"):
            return 0
        tx.defer("SET LOCAL lock_timeout = '1s'")
        lock_structure(tx, exclusive=False)
        return work(tx, Structure(tx))


@contextmanager
def attempt(
    tx: Tx, structure: Structure, automation: Automation, cause: Cause | None = None
) -> Iterator[None]:
    """Record a failed run of the automation if the block fails, and keep nothing else of the block."""
    try:
        with tx.savepoint():
            yield
    except Problem as problem:
        record_miss(tx, automation, problem, cause)
        if isinstance(problem, Unready):  # its message is now in the owner's language
            structure.put(
                automation.changed(
                    active=False, paused_reason=problem.message, version=automation.version + 1
                )
            )
    except OperationalError:
        raise  # the database's trouble, which passes: all the tenant's work is tried again
    except Exception:
        record_miss(tx, automation, Problem("internal_error", _("The run could not be started.")), cause)
        with isolated("automation"):
            raise


def record_miss(tx: Tx, automation: Automation, problem: Problem, cause: Cause | None = None) -> None:
    """Record a run that got no task. No one is there to read the reason, so it is worded for the owner."""
    language = load_language(tx, automation.owner_id) or "en"
    runs.record_miss(tx, automation, problem.reword(language), cause)
    news.note(tx, "automation", automation.id)


def task_of(tx: Tx, automation: Automation, occurrence: str) -> UUID | None:
    """Return the id of the task that this occurrence already has, if any."""
    task_id: UUID | None = tx.value(
        f"""SELECT id FROM agents.agent_task
        WHERE {runs.task_column(automation)} = %(id)s AND occurrence = %(occurrence)s""",
        id=automation.id,
        occurrence=occurrence,
    )
    return task_id


def unfinished(tx: Tx, schedule: Automation) -> Row | None:
    """Return the schedule's run that has not ended, if any. `suspended` says whether it only waits for a resume."""
    return tx.row(
        """SELECT status = 'pending' AND cancellation_requested_at IS NULL
            AND (awaits_resume OR agents.is_stopped(tenant_id, agent_identity_id, kind)) AS suspended
        FROM agents.agent_task WHERE schedule_id = %(id)s AND completed_at IS NULL LIMIT 1""",
        id=schedule.id,
    )


def cause_of(task: Task) -> Cause:
    """Read back what set a task off from the note that follows its goal."""
    words = task.goal_description.rpartition(NOTE)[2].removesuffix("]")
    return Cause(
        words=words,
        approver_id=task.principal_actor_id,
        chain=task.input.chain[:-1],
        record_id=task.input.trigger_record_id,
    )


def start(approver: Workspace, automation: Automation, occurrence: str, cause: Cause) -> UUID:
    """Create the task of an occurrence that has none. Under a suspension, it waits in the queue."""
    order = Order(
        goal=f"{automation.goal or automation.name}{NOTE}{cause.words}]",
        given=TaskInput(
            language=approver.caller.language,
            target_object_id=automation.target_id,
            chain=(*cause.chain, automation.id),
            fixed_calls=automation.calls is not None,
            saved_calls=automation.calls,
            trigger_record_id=cause.record_id,
        ),
        autonomy=automation.autonomy_mode,
        max_steps=automation.max_steps,
        max_cost_cents=automation.max_cost_cents,
        schedule_id=None if automation.object_id else automation.id,
        trigger_id=automation.id if automation.object_id else None,
        occurrence=occurrence,
    )
    news.note(approver.tx, "automation", automation.id)
    return background.create(approver.tx, approver.caller, order).id
