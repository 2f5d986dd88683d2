"""A task is a run of an agent, or a job: its row and its event log. `transitions` changes its status."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID, uuid4

from pydantic import BaseModel

from countersign.db import Pending, Tx, as_json
from countersign.errors import ErrorBody, NotFound
from countersign.messages import Language, _

Status = Literal["pending", "in_progress", "awaiting_human", "completed", "failed", "canceled"]
Ending = Literal["completed", "failed", "canceled"]
Autonomy = Literal["draft_only", "needs_approval", "may_act_alone"]
Kind = Literal["chat", "background", "job"]

TABLE = "agents.agent_task task, agents.task_details(task)"


class Proposer(BaseModel, frozen=True):
    """The outside client that proposed a task's calls."""

    via: Literal["api", "mcp"]
    name: str  # its key's, or else what it calls itself, or else API or MCP
    key_id: UUID | None = None


class TaskInput(BaseModel, frozen=True):
    """What came with the request, besides its words."""

    language: Language = "en"
    object_slug: str | None = None
    record: str | None = None  # the one of that object that the user has open
    agent_pinned: bool = True
    target_object_id: UUID | None = None  # an automation's task may write to no other
    chain: tuple[UUID, ...] = ()  # the automations whose writes led to this task, its own last
    cites: tuple[UUID, ...] = ()  # the facts that its snapshots link
    fixed_calls: bool = False  # its calls came with it, so no model is asked
    proposer: Proposer | None = None
    saved_calls: Any = None  # an automation's, by id. They get their names when the run starts
    trigger_record_id: UUID | None = None  # the record that set those off


class DeployedSkill(BaseModel, frozen=True):
    content_hash: str
    prompt: str
    tools: frozenset[str]


class Progress(BaseModel, frozen=True):
    done: int
    total: int


class _Leased(BaseModel, frozen=True):
    id: UUID
    tenant_id: UUID
    kind: Kind
    principal_actor_id: UUID
    status: Status
    fencing_token: int
    expired_leases: int
    failed_attempts: int
    too_old: bool = False  # it waited past its max_age to start
    error: ErrorBody | None
    created_at: datetime
    completed_at: datetime | None


class TaskRef(BaseModel, frozen=True):
    """Which turn of which conversation a task is."""

    id: UUID
    tenant_id: UUID
    conversation_id: UUID
    turn: int


class Task(_Leased, TaskRef, frozen=True):
    """A task with a conversation: an agent's run, or a person's own call that waits for signatures."""

    agent_identity_id: UUID
    agent: str
    skill: DeployedSkill | None = None  # a built-in agent's is in the code
    goal_description: str
    input: TaskInput
    autonomy_mode: Autonomy
    timeout_ms: int
    reply: str | None

    @property
    def language(self) -> str:
        return self.input.language

    @property
    def runner(self) -> str:
        return "held_call" if self.kind == "job" else self.kind


class Job(_Leased, frozen=True):
    """A person's own long work, or the conduct of an evaluation. It has no conversation."""

    input: dict[str, Any]
    progress: Progress
    result: dict[str, Any] | None

    @property
    def language(self) -> str:
        return str(self.input.get("language", "en"))

    @property
    def runner(self) -> str:
        return "evaluation" if self.input.get("evaluation") else str(self.input.get("runner", self.kind))


def create(
    tx: Tx,
    *,
    conversation_id: UUID,
    turn: int,
    principal: UUID,
    agent: str,
    goal: str,
    given: TaskInput,
    request_id: str | None = None,
    kind: Kind = "chat",
    workload: str = "interactive_copilot",
    autonomy: Autonomy = "needs_approval",
) -> TaskRef:
    assert tx.tenant_id
    task = TaskRef(id=uuid4(), tenant_id=tx.tenant_id, conversation_id=conversation_id, turn=turn)
    tx.defer(
        """INSERT INTO agents.agent_task
            (id, kind, conversation_id, turn, principal_actor_id, created_by_actor_id, goal_description, input,
             request_id, autonomy_mode, agent_identity_id, module_id, workload_class_id)
        VALUES (%(id)s, %(kind)s, %(conversation)s, %(turn)s, %(principal)s, %(principal)s, %(goal)s, %(input)s,
            %(request_id)s, %(autonomy)s,
            (SELECT id FROM identity.agent_identity WHERE code = %(agent)s),
            (SELECT id FROM platform.module_catalog WHERE code = 'workspace'),
            (SELECT id FROM agents.workload_class WHERE code = %(workload)s))""",
        id=task.id,
        kind=kind,
        conversation=conversation_id,
        turn=turn,
        principal=principal,
        goal=goal,
        input=as_json(given),
        request_id=request_id,
        autonomy=autonomy,
        agent=agent,
        workload=workload,
    )
    log_event(tx, task.id, "task_created")
    return task


def select(tx: Tx, condition: str, **params: Any) -> list[Task]:
    return select_later(tx, condition, **params).get()


def select_later(tx: Tx, condition: str, **params: Any) -> Pending[list[Task]]:
    rows = tx.later(f"SELECT * FROM {TABLE} WHERE {condition}", **params)
    return rows.then(lambda found: [Task(**row) for row in found])


def load(tx: Tx, task_id: UUID, principal: UUID | None = None, conversation_id: UUID | None = None) -> Task:
    """A task of another principal or conversation than those given answers like one that does not exist."""
    for task in select(tx, "id = %(id)s AND conversation_id IS NOT NULL", id=task_id):
        if principal in (None, task.principal_actor_id) and conversation_id in (None, task.conversation_id):
            return task
    raise NotFound("task_not_found", _("There is no such task."))


def unfinished(tx: Tx, conversation_id: UUID) -> Pending[list[Task]]:
    """The first is the one that runs or waits for a card; the rest wait their turn."""
    return select_later(
        tx, "conversation_id = %(id)s AND completed_at IS NULL ORDER BY turn", id=conversation_id
    )


def lock(tx: Tx, task_id: UUID) -> Task | Job:
    return of_its_kind(
        tx.one(f"SELECT * FROM {TABLE} WHERE id = %(id)s FOR NO KEY UPDATE OF task", id=task_id)
    )


def of_its_kind(row: dict[str, Any]) -> Task | Job:
    return Task(**row) if row["conversation_id"] else Job(**row)


def log_pause(tx: Tx, task_id: UUID, step: int, card_id: UUID) -> None:
    """LangGraph's checkpoints go when the task ends. This record of where its thread waited stays."""
    tx.defer(
        """WITH thread AS (
            INSERT INTO agents.agent_thread (agent_task_id, engine, state_blob, checkpoint_index, last_checkpoint_at)
            VALUES (%(task)s, 'langgraph', %(state)s, %(step)s, now()) RETURNING id)
        INSERT INTO agents.agent_event_log (agent_task_id, agent_thread_id, event_type, payload, created_at)
        SELECT %(task)s, id, 'approval_requested', %(payload)s, clock_timestamp() FROM thread""",
        task=task_id,
        step=step,
        state=as_json({"thread_id": task_id, "next_node": "confirm"}),
        payload=as_json({"confirmation_id": card_id}),
    )


def log_event(tx: Tx, task_id: UUID, event_type: str, **payload: Any) -> None:
    tx.defer("SELECT agents.log_task_event(%s, %s, %s)", task_id, event_type, as_json(payload))
