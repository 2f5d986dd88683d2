"""The agents' ledger: an execution for each call of a model or tool, and a decision and action for each write.

The database's guards fire when an execution is recorded, so that comes before a model is called or a write commits.
"""

from dataclasses import dataclass, field
from uuid import UUID, uuid4

from countersign.db import Pending, Tx, as_json
from countersign.db import refusals as db_refusals
from countersign.errors import Problem
from countersign.tasks import Task
from countersign.workspace.drafts import Draft


@dataclass(frozen=True)
class Execution:
    step: int
    skill_hash: str
    model: str
    tool_hash: str | None = None  # none for a call of the model itself
    card_id: UUID | None = None
    idempotency_key: str | None = None
    reserved: int = 0  # micro-cents that a model call may cost
    spend: int = 0  # a tool call's share, in micro-cents, of the model call that asked for it
    retries: int = 0
    id: UUID = field(default_factory=uuid4)


@dataclass(frozen=True)
class Origin:
    """Who asked for a step's calls: the agent's skill and its model, and what that cost for each call."""

    skill_hash: str
    model: str
    spend: int = 0


def record(tx: Tx, task: Task, execution: Execution) -> None:
    """The transaction raises if a guard refuses it."""
    tx.defer("SELECT ai.record_execution(%s, %s, %s)", task.agent_identity_id, task.id, as_json(execution))


def admit(tx: Tx, task: Task, executions: dict[int, Execution]) -> Pending[dict[int, Problem]]:
    """Record, in order, those that every guard lets through. Gives the refusals of the rest."""
    if not executions:
        return Pending(dict)
    verdicts = tx.later(
        """SELECT verdict.* FROM json_array_elements(%(executions)s) WITH ORDINALITY given,
            ai.try_execution(%(agent)s, %(task)s, given.value) verdict
        ORDER BY given.ordinality""",
        executions=as_json(list(executions.values())),
        agent=task.agent_identity_id,
        task=task.id,
    )
    return verdicts.then(
        lambda rows: {
            position: db_refusals.problem(row["status"], row["code"], row["message"], row["details"] or {})
            for position, row in zip(executions, rows, strict=True)
            if row["code"]
        }
    )


def refusals(tx: Tx, task: Task, executions: dict[int, Execution]) -> dict[int, Problem]:
    """Those that the guards would refuse if they ran now. It records nothing and keeps no lock."""
    with tx.savepoint(keep=False):
        return admit(tx, task, executions).get()


def record_action(tx: Tx, execution: Execution, tool: str, draft: Draft) -> None:
    """In the transaction that admitted the execution. The decision rests on the snapshot of its step."""
    tx.defer(
        """SELECT agents.record_decision(%(change)s, %(execution)s, %(label)s);

        INSERT INTO agents.agent_action
            (agent_execution_id, agent_execution_created_at, agent_decision_id, agent_decision_created_at,
             source_module_id, source_type, source_ref, action_type, approval_request_id, claimed_effect)
        VALUES (%(execution)s, now(), %(change)s, now(),
            (SELECT id FROM platform.module_catalog WHERE code = 'workspace'),
            'change', %(change)s, %(tool)s, %(card)s, %(effect)s)""",
        execution=execution.id,
        tool=tool,
        card=execution.card_id,
        change=draft.id,
        label=draft.label,
        effect=as_json({"label": draft.label, **draft.preview.model_dump(mode="json")}),
    )
