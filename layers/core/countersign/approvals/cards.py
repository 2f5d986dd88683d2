"""Cards. The row is the only proof of approval: it is decided once, and names exactly what may run."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, Literal
from uuid import UUID, uuid4

from pydantic import BaseModel

from countersign import tasks
from countersign.approvals import exposure
from countersign.approvals.exposure import Exposure
from countersign.approvals.intents import ShownWrite, WriteIntent
from countersign.db import Pending, Tx, as_json
from countersign.errors import NotFound
from countersign.messages import _
from countersign.settings import settings
from countersign.tasks import Proposer, Task
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Preview

Status = Literal["pending", "approved", "declined", "superseded", "expired", "stale", "canceled"]
Edits = dict[str, dict[str, Any]]  # replacement arguments, by call id

# The cards that may concern a person. If it is not their own, `Signatories.concerns` has the last word.
_CONCERNS = "(approver_id = %(person)s OR submitted_at IS NOT NULL OR %(person)s = ANY (asked))"
LOADED_AT_ONCE = 10
_DECIDED = ("approved", "declined")

COLUMNS = "card.*, (approvals.card_details(card)).*"  # for RETURNING
TABLE = "approvals.approval_request card, approvals.card_details(card)"


class Person(BaseModel, frozen=True):
    id: UUID
    user: str  # their id at the identity provider
    name: str


class Signature(BaseModel):
    by: Person
    approved: bool
    comment: str | None
    at: datetime


class Requirement(BaseModel):
    """A rule that holds a card and still lacks signatures."""

    rule: str
    count: int
    remaining: int
    approvers: list[Person]  # the first of those who may still sign
    blocked: bool  # too few of them are left
    message: str


class Confirmation(BaseModel):
    confirmation_id: UUID
    conversation_id: UUID
    task_id: UUID
    status: Status
    expires_at: datetime
    writes: list[ShownWrite]
    revision: int = 1  # it rises with each saved edit
    background: bool = False
    goal: str | None = None  # of a background task, or a proposal's reason
    proposer: Proposer | None = None
    requested_by: Person | None = None  # a frame that release 1 stored has neither this nor created_at
    created_at: datetime | None = None
    submitted: bool = False  # the requester has approved it, and it went to the approvers
    waiting_for: list[Requirement] = []
    signatures: list[Signature] = []


class BoundCall(BaseModel):
    """A write as it was rehearsed. It may run only if it would have the same effect on the same basis, and
    would be shown just as it was."""

    intent: WriteIntent
    position: int
    as_of: datetime  # what "tomorrow" is counted from
    pins: dict[str, Any]
    exposure: Exposure | None = None  # noted when it is stored; release 1 noted none
    blocked: bool = False  # it failed when the card was last rehearsed with its edits
    effect: str
    basis: str
    shown: str | None = None  # the digest of its label and preview; a card of release 1 has none
    deletes: int
    automates: bool = False  # it creates or changes an automation
    held_by: list[UUID] = []  # the approval rules that held it
    translations: dict[str, dict[str, str]] = {}  # of its wording, by language, unless only its chat shows it


class Decision(BaseModel):
    approved: bool
    call_ids: list[str] = []
    edits: Edits = {}
    reason: str | None = None
    implied: bool = False  # the agent may act alone, so the requester was not asked
    declined_by: str | None = None  # the approver who declined it after the requester had approved


class Card(BaseModel):
    id: UUID
    conversation_id: UUID
    agent_task_id: UUID
    step: int
    approver_id: UUID  # the requester: the person whom the task runs for
    requested_by: Person
    status: Status
    revision: int
    proposed: list[BoundCall]  # by the agent
    edits: Edits  # that the person has saved
    revised: list[BoundCall]  # as last rehearsed with those edits
    approved: list[BoundCall]
    decision: Decision | None
    decided_by_actor_id: UUID | None
    expires_at: datetime
    created_at: datetime
    goal: str | None
    proposer: Proposer | None
    submitted_at: datetime | None
    held_by: list[UUID]
    asked: list[UUID]
    signatures: list[Signature]  # on this revision

    @property
    def with_approvers(self) -> bool:
        return self.status == "pending" and self.submitted_at is not None

    @property
    def shown_calls(self) -> list[BoundCall]:
        """The calls that a reader gets. Once it has been submitted, they are those that the requester approved."""
        return (self.approved if self.submitted_at else None) or self.calls

    @property
    def rules(self) -> list[UUID]:
        return self.held_by if self.submitted_at else rules_of(self.calls)

    @property
    def overdue(self) -> bool:
        return self.status == "pending" and self.expires_at <= datetime.now(UTC)

    @property
    def calls(self) -> list[BoundCall]:
        """The calls that the requester chooses from, with their saved edits."""
        return self.revised or self.proposed

    @property
    def as_approved(self) -> "Card":
        """The card with each approved call as it ran, which differs if the decision itself carried edits."""
        if not (self.decision and self.approved):
            return self
        ran = {call.position: call for call in self.approved}
        revised = [ran.get(call.position, call) for call in self.calls]
        return self.model_copy(update={"revised": revised, "edits": self.edits | self.decision.edits})

    @property
    def standing_edits(self) -> Edits:
        """The saved edits, less those that only put the agent's arguments back."""
        original = {call.intent.call_id: call.intent.args for call in self.proposed}
        return {call_id: args for call_id, args in self.edits.items() if args != original[call_id]}

    @property
    def without_effect(self) -> bool:
        """Whether it waits, or was closed without its requester's decision taking effect."""
        return self.status not in _DECIDED or bool(self.decision and self.decision.declined_by)

    @property
    def confirmation(self) -> Confirmation:
        """The card with nothing withheld. A client gets it only through a `Reader`."""
        return Confirmation(
            confirmation_id=self.id,
            conversation_id=self.conversation_id,
            task_id=self.agent_task_id,
            status="expired" if self.overdue else self.status,
            expires_at=self.expires_at,
            writes=[self._write(call) for call in self.shown_calls],
            revision=self.revision,
            background=bool(self.goal or self.proposer),
            goal=self.goal,
            proposer=self.proposer,
            requested_by=self.requested_by,
            created_at=self.created_at,
            submitted=self.submitted_at is not None,
            signatures=self.signatures,
        )

    def _write(self, call: BoundCall) -> ShownWrite:
        intent = call.intent
        if self.submitted_at and self.decision:
            return ShownWrite(**dict(intent), edited=intent.call_id in self.decision.edits)
        write = ShownWrite(**dict(intent), edited=intent.call_id in self.standing_edits)
        if (args := self.edits.get(intent.call_id, intent.args)) != intent.args:
            return write.model_copy(update={"args": args, "preview": Preview(), "unchecked": True})
        return write.model_copy(update={"blocked": call.blocked})


def rules_of(calls: Iterable[BoundCall]) -> list[UUID]:
    return list(dict.fromkeys(rule for call in calls for rule in call.held_by))


def raise_card(workspace: Workspace, task: Task, step: int, calls: list[BoundCall]) -> Pending[Card]:
    tx, card_id = workspace.tx, uuid4()
    rows = tx.later(
        f"""INSERT INTO approvals.approval_request AS card
            (id, conversation_id, agent_task_id, step, approver_id, proposed, expires_at)
        VALUES (%(id)s, %(conversation)s, %(task)s, %(step)s, %(approver)s, %(calls)s,
            now() + %(days)s * interval '1 day')
        RETURNING {COLUMNS}""",
        id=card_id,
        conversation=task.conversation_id,
        task=task.id,
        step=step,
        approver=task.principal_actor_id,
        calls=as_json(_with_exposure(workspace, calls)),
        days=settings().card_expiry_days,
    )
    tasks.log_pause(tx, task.id, step, card_id)
    return rows.then(lambda found: Card(**found[0]))


def find(tx: Tx, card_id: UUID, person: UUID) -> Card:
    for card in _select(tx, f"id = %(id)s AND {_CONCERNS}", id=card_id, person=person).get():
        return card
    raise unknown()


def unknown() -> NotFound:
    return NotFound("confirmation_not_found", _("There is no such confirmation."))


def of_task(tx: Tx, task_id: UUID) -> Pending[dict[int, Card]]:
    """Give the task's cards by step, in order."""
    return _select(tx, "agent_task_id = %(id)s ORDER BY step", id=task_id).then(by_step)


def hold(tx: Tx, card_id: UUID, person: UUID) -> Pending[tuple[Task, dict[int, Card], Card]]:
    """Lock the conversation of a card. Gives its task, that task's cards by step, and the card."""
    params = {"card": card_id, "person": person}
    its = f"FROM approvals.approval_request WHERE id = %(card)s AND {_CONCERNS}"
    tx.defer(
        f"SELECT FROM ai.conversation WHERE id = (SELECT conversation_id {its}) FOR NO KEY UPDATE", **params
    )
    task = tasks.select_later(tx, f"id = (SELECT agent_task_id {its})", **params)
    siblings = _select(tx, f"agent_task_id = (SELECT agent_task_id {its}) ORDER BY step", **params)

    def held() -> tuple[Task, dict[int, Card], Card]:
        for card in siblings.get():
            if card.id == card_id:
                return task.get()[0], by_step(siblings.get()), card
        raise unknown()

    return Pending(held)


def by_step(cards: Iterable[Card]) -> dict[int, Card]:
    return {card.step: card for card in cards}


def with_ids(tx: Tx, ids: list[UUID]) -> list[Card]:
    """Return these cards, oldest first."""
    return _select(tx, "id = ANY (%(ids)s) ORDER BY created_at, id", ids=ids).get()


def waiting_for(
    tx: Tx, person: UUID, most: int, after: tuple[datetime, UUID] | None
) -> dict[tuple[datetime, UUID], int]:
    """The person's own waiting cards, and those that a rule asks them to sign.

    It gives the place and the stored bytes of each, so that no more are loaded than a page can hold.
    """
    rows = tx.rows(
        f"""SELECT created_at, id, octet_length(concat(proposed, revised, approved, edits, goal)) AS bytes FROM (
            SELECT * FROM approvals.approval_request card
            WHERE status = 'pending' AND expires_at > now() AND agent_task_id IS NOT NULL
                {"AND (created_at, id) > (%(time)s, %(id)s)" if after else ""}
                AND (approver_id = %(person)s OR submitted_at IS NOT NULL AND EXISTS (
                    SELECT FROM workspace.rule, approvals.signers(rule, card.approver_id) signer
                    WHERE rule.id = ANY (card.held_by) AND signer.id = %(person)s))
            ORDER BY created_at, id LIMIT %(most)s) waiting,
            LATERAL (SELECT goal_description AS goal FROM agents.agent_task WHERE id = agent_task_id) task
        ORDER BY created_at, id""",
        time=after and after[0],
        id=after and after[1],
        person=person,
        most=most,
    )
    return {(row["created_at"], row["id"]): row["bytes"] for row in rows}


def submitted(tx: Tx) -> Iterator[Card]:
    """The cards that are with their approvers, a few at a time since each can be large."""
    sql = "SELECT id FROM approvals.approval_request WHERE status = 'pending' AND submitted_at IS NOT NULL"
    ids = [row["id"] for row in tx.rows(sql)]
    for start in range(0, len(ids), LOADED_AT_ONCE):
        yield from with_ids(tx, ids[start : start + LOADED_AT_ONCE])


def count_submitted(tx: Tx, requester: UUID) -> int:
    sql = """SELECT count(*) FROM approvals.approval_request
        WHERE approver_id = %(requester)s AND status = 'pending' AND submitted_at IS NOT NULL"""
    return int(tx.value(sql, requester=requester))


def last_without_effect(tx: Tx, task_ids: list[UUID]) -> dict[UUID, UUID]:
    """Return the id of each task's last card, unless that was approved, or declined by its requester."""
    rows = tx.rows(
        """SELECT DISTINCT ON (agent_task_id) agent_task_id, id, status,
            decided_by_actor_id <> approver_id AS by_another
        FROM approvals.approval_request
        WHERE agent_task_id = ANY (%(ids)s) ORDER BY agent_task_id, step DESC""",
        ids=task_ids,
    )
    return {
        row["agent_task_id"]: row["id"]
        for row in rows
        if row["status"] not in _DECIDED or (row["status"] == "declined" and row["by_another"])
    }


def revise(workspace: Workspace, card: Card, edits: Edits, calls: list[BoundCall]) -> Card:
    row = workspace.tx.one(
        f"""UPDATE approvals.approval_request card
        SET revision = revision + 1, edits = %(edits)s, revised = %(calls)s
        WHERE id = %(id)s AND status = 'pending' RETURNING {COLUMNS}""",
        id=card.id,
        edits=as_json(edits),
        calls=as_json(_with_exposure(workspace, calls, card.calls)),
    )
    return Card(**row)


def decide(
    tx: Tx, card: Card, decision: Decision, approved: list[BoundCall], decided_by: UUID | None
) -> None:
    """The transaction fails unless the card is still waiting."""
    tx.defer(
        "SELECT approvals.decide_card(%(id)s, %(status)s, %(decision)s, %(approved)s, %(actor)s)",
        id=card.id,
        status="approved" if decision.approved else "declined",
        decision=as_json(decision),
        approved=as_json(approved),
        actor=decided_by,
    )


def submit(workspace: Workspace, card: Card, decision: Decision, approved: list[BoundCall]) -> Card:
    """Keep the requester's approval, and leave the card waiting for those whom its rules name."""
    row = workspace.tx.one(
        f"""UPDATE approvals.approval_request card
        SET status = 'pending', submitted_at = coalesce(submitted_at, now()), held_by = %(rules)s,
            decision = %(decision)s, approved = %(approved)s, decided_by_actor_id = %(requester)s, decided_at = now()
        WHERE id = %(id)s AND status IN ('pending', 'approved') RETURNING {COLUMNS}""",
        id=card.id,
        rules=rules_of(approved),
        decision=as_json(decision),
        approved=as_json(_with_exposure(workspace, approved, card.calls)),
        requester=None if decision.implied else card.approver_id,
    )
    return Card(**row)


def retract(tx: Tx, card: Card) -> Card:
    """Take a card back from its approvers, to change it. The new revision has no signatures."""
    row = tx.one(
        f"""UPDATE approvals.approval_request card
        SET revision = revision + 1, submitted_at = NULL, held_by = '{{}}',
            decision = NULL, approved = '[]', decided_by_actor_id = NULL, decided_at = NULL
        WHERE id = %(id)s AND status = 'pending' RETURNING {COLUMNS}""",
        id=card.id,
    )
    return Card(**row)


def note_asked(tx: Tx, card: Card, people: list[UUID]) -> None:
    tx.defer(
        "UPDATE approvals.approval_request SET asked = asked || %(new)s::uuid[] WHERE id = %(id)s",
        id=card.id,
        new=[person for person in people if person not in card.asked],
    )


def bind(tx: Tx, card: Card, approved: list[BoundCall]) -> Card:
    """Complete an approval whose edits were too long to rehearse when it was given."""
    row = tx.one(
        f"""UPDATE approvals.approval_request card SET approved = %(approved)s
        WHERE id = %(id)s AND status = 'approved' RETURNING {COLUMNS}""",
        id=card.id,
        approved=as_json(approved),
    )
    return Card(**row)


def mark_stale(workspace: Workspace, card: Card, current: list[BoundCall]) -> Card:
    """`current` replaces the previews, so that the person sees the values as they now are."""
    tx = workspace.tx
    calls = [
        shown if now == proposed else now
        for now, proposed, shown in zip(current, card.proposed, card.calls, strict=True)
    ]
    row = tx.one(
        f"""UPDATE approvals.approval_request card
        SET status = 'stale', proposed = %(calls)s, approved = '[]', revised = '[]', edits = '{{}}'
        WHERE id = %(id)s RETURNING {COLUMNS}""",
        id=card.id,
        calls=as_json(_with_exposure(workspace, calls, card.calls)),
    )
    tasks.log_event(tx, card.agent_task_id, "approval_resolved", confirmation_id=card.id, status="stale")
    return Card(**row)


def withdraw(tx: Tx, task_id: UUID, status: Literal["superseded", "expired", "canceled"]) -> Card | None:
    """Close the task's waiting card, if it has one."""
    row = tx.row(
        f"""UPDATE approvals.approval_request card SET status = %(status)s, decided_at = now()
        WHERE agent_task_id = %(task)s AND status = 'pending' RETURNING {COLUMNS}""",
        task=task_id,
        status=status,
    )
    if row:
        tasks.log_event(tx, task_id, "approval_resolved", confirmation_id=row["id"], status=status)
    return Card(**row) if row else None


def note_draft(workspace: Workspace, task_id: UUID, step: int, call: BoundCall) -> None:
    """Note a write that the task may only draft. It is no card, and can never run."""
    [call] = _with_exposure(workspace, [call])
    workspace.tx.defer(
        """INSERT INTO approvals.proposal (agent_task_id, step, position, intent, exposure)
        VALUES (%(task)s, %(step)s, %(position)s, %(intent)s, %(exposure)s)""",
        task=task_id,
        step=step,
        position=call.position,
        intent=as_json(call.intent),
        exposure=as_json(call.exposure),
    )


def drafts_of(tx: Tx, task_id: UUID) -> list[tuple[WriteIntent, Exposure | None]]:
    rows = tx.rows(
        "SELECT intent, exposure FROM approvals.proposal WHERE agent_task_id = %(id)s ORDER BY step, position",
        id=task_id,
    )
    return [(WriteIntent(**row["intent"]), row["exposure"] and Exposure(**row["exposure"])) for row in rows]


def _with_exposure(
    workspace: Workspace, calls: list[BoundCall], earlier: Sequence[BoundCall] = ()
) -> list[BoundCall]:
    """Note what each call reveals. A call that is carried over was rehearsed with other rights, and stays as it is."""
    return [
        call
        if call.blocked or call in earlier
        else call.model_copy(update={"exposure": exposure.of(workspace, call.intent, call.pins)})
        for call in calls
    ]


def _select(tx: Tx, condition: str, **params: Any) -> Pending[list[Card]]:
    rows = tx.later(f"SELECT * FROM {TABLE} WHERE {condition}", **params)
    return rows.then(lambda found: [Card(**row) for row in found])
