"""Start a task that runs with nobody watching. It has a conversation too, so its cards work as chat's do."""

from dataclasses import dataclass, field
from uuid import UUID

from countersign import conversations, tasks
from countersign.agent import prompts, transcript
from countersign.conversations import chat, events
from countersign.conversations.frames import Accepted
from countersign.db import Tx
from countersign.errors import Forbidden
from countersign.governance import credits, facts, shadow_drafts
from countersign.identity.callers import Caller
from countersign.messages import _
from countersign.models.messages import UserMessage
from countersign.settings import settings
from countersign.tasks import Autonomy, TaskInput, TaskRef


@dataclass(frozen=True)
class Order:
    goal: str
    given: TaskInput = field(default_factory=TaskInput)
    agent: str = "units"
    autonomy: Autonomy = "needs_approval"
    max_steps: int | None = None
    max_cost_cents: int | None = None
    max_age: int | None = None  # seconds that it may wait to start
    schedule_id: UUID | None = None
    trigger_id: UUID | None = None
    occurrence: str | None = None
    request_id: str | None = None


def request(tx: Tx, caller: Caller, order: Order) -> TaskRef:
    """A member's own order, as opposed to an automation's."""
    role = caller.role
    levels = [role.levels, *role.object_levels.values()]
    if not role.permissions and all(
        {verbs.create, verbs.update, verbs.delete} == {"none"} for verbs in levels
    ):
        raise Forbidden("forbidden", _("Your role can only read, so it cannot start a background task."))
    for first in chat.earlier_delivery(tx, caller.id, order.request_id).get():
        asked = (first.kind, first.goal_description, first.agent, first.input.cites)
        same_mode = first.autonomy_mode in (order.autonomy, "draft_only")  # a shadow run only drafts
        if asked != ("background", order.goal, order.agent, order.given.cites) or not same_mode:
            raise chat.request_id_reused()
        return first
    return create(tx, caller, order)


def create(tx: Tx, caller: Caller, order: Order) -> TaskRef:
    """It waits for the scheduler's claim, and never has more rights than the caller."""
    cited = facts.find(tx, order.given.cites)
    shadow_run = shadow_drafts.active_run(tx, order.agent)
    conversation_id = conversations.create(tx, caller.id, order.goal, background=True)
    task = tasks.create(
        tx,
        conversation_id=conversation_id,
        turn=conversations.begin_turn(tx, conversation_id, 1, order.goal),
        principal=caller.id,
        agent=order.agent,
        goal=order.goal,
        given=order.given,
        request_id=order.request_id,
        kind="background",
        workload="shadow_execution" if shadow_run else "background_agent_task",
        autonomy="draft_only" if shadow_run else order.autonomy,
    )
    if shadow_run and not order.given.fixed_calls:  # those say nothing of the agent's judgement
        shadow_drafts.enroll(tx, shadow_run, task.id)
    tx.defer(
        """UPDATE agents.agent_task
        SET max_steps = least(coalesce(%(max_steps)s, %(usual_steps)s), %(cited_steps)s),
            max_cost_cents = least(coalesce(%(max_cost_cents)s, %(usual_cents)s), %(cited_cents)s),
            max_age = %(max_age)s,
            schedule_id = %(schedule_id)s, trigger_id = %(trigger_id)s, occurrence = %(occurrence)s
        WHERE id = %(id)s""",
        **vars(order),
        id=task.id,
        usual_steps=settings().task_max_steps,
        usual_cents=settings().task_max_cost_cents,
        cited_steps=facts.ceiling(cited, "max_steps"),
        cited_cents=facts.ceiling(cited, "max_cost_cents"),
    )
    transcript.append(tx, task, 0, {0: UserMessage(text=order.goal + prompts.citations(cited))})
    if not order.given.fixed_calls:  # credits pay for a model
        credits.reserve(tx, task.id)
    events.emit(tx, task, Accepted())
    tx.flush()  # a refusal is raised here, where the caller can tell which task it concerns
    return task
