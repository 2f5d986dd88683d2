"""Raise a card from an outside client's tool calls, with no model and no chat, and say what came of it."""

from contextlib import suppress
from typing import Annotated, Any, Literal
from uuid import UUID, uuid4

from pydantic import BaseModel, Field, StringConstraints

from countersign import conversations, tasks
from countersign.agent import fixed_calls, gate, registry, roster, transcript
from countersign.agent.fixed_calls import Call
from countersign.approvals import budgets, calls, cards, guard, proposal_limits, short_work
from countersign.approvals.reader import Reader
from countersign.conversations import chat, endings, events, turns
from countersign.conversations.chat import Command, Handled, ShortText
from countersign.conversations.frames import Accepted
from countersign.conversations.turns import Turn
from countersign.db import Tx, transaction
from countersign.errors import Conflict, Forbidden, Invalid, NotFound
from countersign.governance import kill_switch
from countersign.identity.callers import Caller, Session
from countersign.messages import Language, _
from countersign.settings import settings
from countersign.tasks import Proposer, Task, TaskInput, invocations
from countersign.text import shorten
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import contention

STEP = 1
MAX_CLIENT_NAME = 80


class ProposalRequest(Command):
    calls: Annotated[list[Call], Field(min_length=1)]
    reason: Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)] | None = None
    request_id: ShortText | None = None


class CallResult(BaseModel):
    call_id: str
    tool: str
    result: dict[str, Any]


class ProposalOutcome(Turn):
    """A proposal's turn, which keeps its card whatever became of it."""

    results: list[CallResult] = []  # of the calls that ran
    comment: str | None = None  # of whoever declined it


def submit(
    session: Session,
    request: ProposalRequest,
    *,
    via: Literal["api", "mcp"] = "api",
    client: str | None = None,
    language: Language | None = None,
) -> Handled:
    """Accept the calls as a task, which puts them on a card. It is decided and applied like any other."""
    session.require("propose")
    with transaction(session.tenant_id) as tx:
        caller = session.caller(tx)
        caller = caller.speaking(language or caller.language)
        for first in chat.earlier_delivery(tx, caller.id, request.request_id).get():
            if not (first.input.proposer and fixed_calls.of_task(tx, first) == request.calls):
                raise chat.request_id_reused()
            return Handled(first, repeated=True)
        agent, deleted = _agent_for(request.calls), _try_out(tx, caller, request.calls)
        kill_switch.hold_scopes(tx, agent)
        kill_switch.admit_message(tx, agent)
        proposal_limits.admit(tx, caller.id, deleted)
        proposer = (
            Proposer(via=via, name=session.key.name, key_id=session.key.id)
            if session.key
            else Proposer(via=via, name=shorten(client or via.upper(), MAX_CLIENT_NAME))
        )
        return Handled(_start(tx, caller, agent, request, proposer))


def outcome(session: Session, task_id: UUID) -> ProposalOutcome:
    with transaction(session.tenant_id) as tx:
        caller = session.caller(tx)
        task, reader = _hold(tx, caller.id, task_id), Reader.of(tx, caller)
        found = ProposalOutcome(**dict(turns.load(tx, task, reader)))
        if not (card := cards.of_task(tx, task.id).get().get(STEP)):
            return found
        found.confirmation = reader.card(card.as_approved)
        if card.status == "declined" and card.decision:
            found.comment = card.decision.reason
        answers = transcript.load(tx, task)[task.turn].steps[0].results
        found.results = [
            CallResult(call_id=call.intent.call_id, tool=call.intent.tool, result=answer.content)
            for call in card.approved
            if (answer := answers.get(call.position)) and not answer.error_code and reader.may_see(call)
        ]
        return found


def withdraw(session: Session, task_id: UUID) -> ProposalOutcome:
    session.require("propose")
    with transaction(session.tenant_id) as tx:
        task = _hold(tx, session.caller(tx).id, task_id)
        assert task.input.proposer
        if session.key and session.key.id != task.input.proposer.key_id:
            raise Forbidden("key_not_allowed", _("A key can withdraw only its own proposals."))
        if not _withdraw(tx, task):
            raise Conflict("already_decided", _("A person has already decided this proposal."))
    return outcome(session, task_id)


def withdraw_all(tx: Tx, key_id: UUID) -> None:
    """Withdraw a key's proposals, except those that their member has approved."""
    waiting = "completed_at IS NULL AND input ->> 'proposer' IS NOT NULL AND input #>> '{proposer,key_id}' = %(key)s"
    for task in tasks.select(tx, f"{waiting} ORDER BY id", key=str(key_id)):
        _withdraw(tx, _hold(tx, task.principal_actor_id, task.id))


def _agent_for(given: list[Call]) -> str:
    """Proposals run under a built-in agent's grants and kill switch: the first that has all their tools."""
    if len(given) > (most := settings().max_schema_tool_calls):
        raise Invalid("tool_limit", _("A proposal may have {most} calls at most.", most=most), most=most)
    if budgets.size(given) > gate.MAX_BATCH_BYTES:
        raise gate.batch_too_large()
    agents = list(roster.AGENTS)
    for position, call in enumerate(given, 1):
        with fixed_calls.about(position):
            if not guard.needs_confirmation(tool := registry.find(call.tool)):
                raise Invalid(
                    "invalid_request", _("{tool} only reads, so it needs no card.", tool=tool.name)
                ).advising(f"Call {tool.name} by itself, which over REST is POST /tools/{tool.name}.")
            if not (agents := [agent for agent in agents if agent in tool.agents]):
                raise Invalid(
                    "invalid_request", _("{tool} cannot share a card with these calls.", tool=tool.name)
                )
    return agents[0]


def _try_out(tx: Tx, caller: Caller, given: list[Call]) -> int:
    """Refuse at once calls that cannot run, unless they are too long for a request. Returns how much they delete."""

    def write_all(workspace: Workspace) -> int:
        deleted = 0
        for position, call in enumerate(given, 1):
            with fixed_calls.about(position):
                tool = registry.find(call.tool)
                deleted += calls.write(workspace, tool, call.args, change_id=uuid4(), pins={}).deletes
        return deleted

    with suppress(short_work.TooLong), tx.savepoint(keep=False), short_work.only():
        return contention.run(tx, caller, write_all)
    return 0


def _start(tx: Tx, caller: Caller, agent: str, request: ProposalRequest, proposer: Proposer) -> Task:
    reason = request.reason or ""
    conversation_id = conversations.create(tx, caller.id, reason, background=True)
    created = tasks.create(
        tx,
        conversation_id=conversation_id,
        turn=conversations.begin_turn(tx, conversation_id, 1, reason),
        principal=caller.id,
        agent=agent,
        goal=reason,
        request_id=request.request_id or None,
        given=TaskInput(language=caller.language, fixed_calls=True, proposer=proposer),
    )
    task = tasks.load(tx, created.id)
    fixed_calls.store(tx, task, request.calls)
    events.emit(tx, task, Accepted(request_id=request.request_id))
    invocations.start(tx, task.id)
    return task


def _hold(tx: Tx, member_id: UUID, task_id: UUID) -> Task:
    """Read a proposal under its conversation's lock, so that its status, card and receipt are of one moment."""
    task = tasks.load(tx, task_id, member_id)
    if not task.input.proposer:
        raise NotFound("task_not_found", _("There is no such task."))
    conversations.lock(tx, task.conversation_id)
    return tasks.load(tx, task_id)


def _withdraw(tx: Tx, task: Task) -> bool:
    """Returns False if a person has decided it. To take that back would be to decide the card."""
    if any(card.decision for card in cards.of_task(tx, task.id).get().values()):
        return False
    if task.completed_at is None:
        endings.finish(tx, task, "canceled")
    return True
