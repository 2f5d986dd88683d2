"""Why a change was made: who asked, on what evidence, who allowed it, and what came of it."""

from contextlib import suppress
from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from countersign import evidence
from countersign.approvals import batches, cards
from countersign.approvals.cards import Card, Signature
from countersign.db import Row
from countersign.errors import NotFound
from countersign.evidence import Evidence, incidents
from countersign.governance import facts, rollbacks
from countersign.governance.facts import Fact
from countersign.messages import _
from countersign.tasks import Autonomy
from countersign.workspace import history, names
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Effect
from countersign.workspace.history import ChangeEntry, log
from countersign.workspace.history.log import Change
from countersign.workspace.rights import may_read_words

MAX_DIFFERENCES = 100
MAX_INCIDENTS = 50


class Origin(BaseModel):
    """The request that led to a change.

    `text` is for the conversation's owner and those who oversee it, `conversation_id` for its owner alone.
    """

    kind: Literal["direct", "chat", "background", "automation", "proposal"]
    by: str
    at: datetime
    text: str | None = None
    task_id: UUID | None = None
    conversation_id: UUID | None = None
    automation: str | None = None


class SignOff(BaseModel):
    confirmation_id: UUID
    by: str
    at: datetime
    edited: bool


class StandingGrant(BaseModel):
    """The agent's grant as it stood when the agent acted alone."""

    duty: str
    authority_level: Autonomy
    spend_limit_cents: int | None


class RelatedChange(BaseModel):
    change: str | None  # None where it also touched what the caller may not read
    by: str
    at: datetime


class LinkedIncident(BaseModel):
    id: UUID
    severity: str
    status: str
    description: str
    created_at: datetime


class Why(ChangeEntry):
    tool: str
    effect: Effect | None = None  # what it sent outside, for those who may read its request
    request: Origin
    approval: SignOff | None = None
    held_by: list[str] = []  # the approval rules that held it
    signatures: list[Signature] = []
    grant: StandingGrant | None = None
    evidence: Evidence | None = None
    facts: list[Fact] = []
    undoes: RelatedChange | None
    undo: RelatedChange | None
    redo: RelatedChange | None
    incidents: list[LinkedIncident] = []


def explain(workspace: Workspace, reference: str, *, in_words: bool = False) -> Why:
    change = _find(workspace, reference)
    entry = history.entry(workspace, change, most=MAX_DIFFERENCES, in_words=in_words)
    undo, redo = rollbacks.reversals(workspace.tx, change.id)
    why = Why(
        **dict(entry),
        tool=change.tool,
        request=Origin(kind="direct", by=entry.by, at=entry.at),
        undoes=_related(workspace, change.undoes),
        undo=_related(workspace, undo),
        redo=_related(workspace, redo),
    )
    if change.delivery and may_read_words(workspace.caller, change.actor_id):
        sql = "SELECT content FROM platform.delivery WHERE id = %(id)s"
        why.effect = Effect(content=workspace.tx.value(sql, id=change.id))
    if card := _card_with_signatures(workspace, change):
        why.held_by = [workspace.structure.by_id[rule_id].name for rule_id in card.held_by]
        why.signatures = [
            signature.model_copy(update={"at": signature.at.astimezone(workspace.caller.zone)})
            for signature in card.signatures
        ]
    if not (action := _action(workspace, change)):
        return why
    why.request = _origin(workspace, action)
    why.incidents = _incidents(workspace, action["id"])
    if action["decided_by_actor_id"]:
        why.approval = SignOff(
            confirmation_id=action["card_id"],
            by=workspace.members[action["decided_by_actor_id"]].name,
            at=action["decided_at"].astimezone(workspace.caller.zone),
            edited=action["edited"],
        )
    else:
        why.grant = StandingGrant(**action["duty_grant"])
    if evidence.may_see(workspace.caller, action["principal_actor_id"]):
        why.evidence = evidence.load(workspace.tx, action["snapshot_id"])
        why.facts = facts.find(workspace.tx, why.evidence.cites)
    return why


def _find(workspace: Workspace, reference: str) -> Change:
    with suppress(ValueError):
        for change in log.select(workspace, "id = %(id)s", id=UUID(reference)):
            if change.readable:
                return change
    raise NotFound("not_found", _("There is no change {change}.", change=names.quoted(reference)))


def _card_with_signatures(workspace: Workspace, change: Change) -> Card | None:
    task_id = workspace.tx.value("SELECT agent_task_id FROM workspace.change WHERE id = %(id)s", id=change.id)
    for card in cards.of_task(workspace.tx, task_id).get().values() if task_id else ():
        changes = [batches.change_id(task_id, card.step, call.position) for call in card.proposed]
        if card.submitted_at and change.id in changes:
            return card
    return None


def _action(workspace: Workspace, change: Change) -> Row | None:
    """Return the agent's action that made the change.

    A person's own change has none. An execution's key ends with its call's position on the card.
    """
    return workspace.tx.row(
        """SELECT action.id, decision.decision_context_snapshot_id AS snapshot_id, decision.duty_grant,
            task.id AS task_id, task.kind, task.principal_actor_id, task.conversation_id, task.goal_description,
            task.input ->> 'proposer' IS NOT NULL AS proposed,
            task.created_at AS asked_at, coalesce(task.schedule_id, task.trigger_id) AS automation_id,
            card.id AS card_id, card.decided_by_actor_id, card.decided_at,
            EXISTS (SELECT FROM json_array_elements(card.approved) call
                WHERE call ->> 'position' = split_part(execution.idempotency_key, ':', -1)
                    AND card.decision -> 'edits' -> (call -> 'intent' ->> 'call_id') IS NOT NULL) AS edited
        FROM agents.agent_action action
        JOIN agents.agent_decision decision
            ON (decision.id, decision.created_at) = (action.agent_decision_id, action.agent_decision_created_at)
        JOIN ai.agent_execution execution ON execution.id = action.agent_execution_id
        JOIN agents.agent_task task ON task.id = execution.agent_task_id
        LEFT JOIN approvals.approval_request card ON card.id = action.approval_request_id
        WHERE source_module_id = (SELECT id FROM platform.module_catalog WHERE code = 'workspace')
            AND action.source_type = 'change' AND action.source_ref = %(change)s""",
        change=change.id,
    )


def _origin(workspace: Workspace, action: Row) -> Origin:
    own = action["principal_actor_id"] == workspace.caller.id
    return Origin(
        kind="automation"
        if action["automation_id"]
        else "proposal"
        if action["proposed"]
        else action["kind"],
        by=workspace.members[action["principal_actor_id"]].name,
        at=action["asked_at"].astimezone(workspace.caller.zone),
        text=action["goal_description"] if _may_read_request(workspace, action) else None,
        task_id=action["task_id"],
        conversation_id=action["conversation_id"] if own else None,
        automation=next(
            (
                automation.name
                for automation in workspace.automations()
                if automation.id == action["automation_id"]
            ),
            None,
        ),
    )


def _may_read_request(workspace: Workspace, action: Row) -> bool:
    """Tell whether the caller may read the request, which for an automation's run is that automation's goal."""
    automation = workspace.structure.by_id.get(action["automation_id"])
    if automation and not workspace.may_see(automation):
        return False
    return may_read_words(workspace.caller, action["principal_actor_id"])


def _related(workspace: Workspace, change_id: UUID | None) -> RelatedChange | None:
    if change_id is None:
        return None
    [change] = log.select(workspace, "id = %(id)s", id=change_id)
    return RelatedChange(
        change=str(change.id) if change.readable else None,
        by=workspace.members[change.actor_id].name,
        at=change.created_at.astimezone(workspace.caller.zone),
    )


def _incidents(workspace: Workspace, action_id: UUID) -> list[LinkedIncident]:
    """Return the action's incidents: the caller's own, or all of them for a caller with agent.manage."""
    rows = workspace.tx.rows(
        """SELECT * FROM agents.agent_incident
        WHERE agent_action_id = %(action)s AND (%(manages)s OR reported_by_actor_id = %(caller)s)
        ORDER BY created_at DESC LIMIT %(most)s""",
        action=action_id,
        manages="agent.manage" in workspace.caller.role.permissions,
        caller=workspace.caller.id,
        most=MAX_INCIDENTS,
    )
    return [LinkedIncident(**incidents.as_seen_by(workspace.caller, row)) for row in rows]
