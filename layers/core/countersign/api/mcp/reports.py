"""A proposal as a model needs it: one status, a sentence that it can pass on, and the link to the card."""

import time
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.api.mcp import sign_in
from countersign.conversations import proposals
from countersign.conversations.proposals import ProposalOutcome
from countersign.conversations.turns import Receipt
from countersign.db import deadlines
from countersign.errors import ErrorBody
from countersign.identity.callers import Session
from countersign.messages import _, translate
from countersign.settings import settings
from countersign.workspace.drafts import Preview

Status = Literal[
    "waiting", "running", "applied", "unchanged", "declined", "stale", "expired", "canceled", "failed"
]

MESSAGES: dict[Status, str] = {
    "waiting": _("Nothing has changed yet. The card waits for a person's approval."),
    "running": _("The proposal is being worked on."),
    "applied": _("The card was approved, and its approved changes were made."),
    "unchanged": _("There was nothing to change, so no card was raised."),
    "declined": _("The card was declined. Nothing on it ran."),
    "stale": _("What it was based on changed while it waited, so nothing on it ran."),
    "expired": _("The card expired before anyone decided. Nothing on it ran."),
    "canceled": _("The proposal was withdrawn or stopped. Nothing in it ran."),
    "failed": _("The proposal could not be carried out."),
}
SECONDS_TO_ANSWER = 2


class Write(BaseModel):
    call_id: str
    tool: str
    label: str
    preview: Preview
    edited: bool  # by the person, so the preview is not of the arguments that were sent
    result: dict[str, Any] | None  # once it has run. A person may approve only some of a card


class Report(BaseModel):
    task_id: UUID
    status: Status
    message: str
    url: str | None
    writes: list[Write]
    waiting_for: list[str]  # the signatures that approval rules still ask for
    comment: str | None
    changes: list[Receipt]
    error: ErrorBody | None


def of(outcome: ProposalOutcome, language: str) -> Report:
    card, status = outcome.confirmation, _status(outcome)
    results = {ran.call_id: ran.result for ran in outcome.results}
    return Report(
        task_id=outcome.task_id,
        status=status,
        message=translate(MESSAGES[status], language),
        url=f"{sign_in.console_url()}/#/inbox/{card.confirmation_id}" if card else None,
        writes=[Write(**dict(write), result=results.get(write.call_id)) for write in card.writes]
        if card
        else [],
        waiting_for=[rule.message for rule in card.waiting_for] if card else [],
        comment=outcome.comment,
        changes=outcome.changes,
        error=outcome.error,
    )


def await_end(session: Session, task_id: UUID, seconds: float) -> ProposalOutcome:
    """Return the outcome when it is final, or after that long, or when the request is nearly out of time."""
    most = min(seconds, settings().rest_wait_seconds, deadlines.seconds_left() - SECONDS_TO_ANSWER)
    started = time.monotonic()
    while True:
        outcome, waited = proposals.outcome(session, task_id), time.monotonic() - started
        if waited >= most or _status(outcome) not in ("waiting", "running"):
            return outcome
        time.sleep(min(0.1 + waited / 4, 1, most - waited))


def _status(outcome: ProposalOutcome) -> Status:
    match outcome.status, outcome.confirmation and outcome.confirmation.status:
        case "running", _:
            return "running"
        case _, "pending":
            return "waiting"
        case _, ("declined" | "stale" | "expired") as closed:
            return closed
        case "completed", "approved" if outcome.changes or not outcome.error:
            return "applied"
        case "completed", None if not outcome.error:
            return "unchanged"
        case "canceled", _:
            return "applied" if outcome.changes else "canceled"
    return "applied" if outcome.changes else "failed"
