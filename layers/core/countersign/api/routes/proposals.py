from uuid import UUID

from fastapi import Response

from countersign.conversations import chat, proposals
from countersign.conversations.proposals import ProposalOutcome, ProposalRequest
from countersign.conversations.turns import Turn
from countersign.messages import Language
from countersign.routing.requests import Proposing, SignedIn, new_router

router = new_router("proposals", "/proposals")


@router.post("", responses={202: {"model": Turn, "description": "Still being previewed"}})
def create_proposal(
    session: Proposing, body: ProposalRequest, response: Response, language: Language | None = None
) -> Turn:
    """Put tool calls on a card for the member to decide. If any of them cannot run, there is no card."""
    turn = chat.await_turn(proposals.submit(session, body, language=language))
    response.status_code = 202 if turn.status == "running" else 200
    response.headers["Location"] = f"/proposals/{turn.task_id}"
    return turn


@router.get("/{task_id}")
def get_proposal(session: SignedIn, task_id: UUID) -> ProposalOutcome:
    return proposals.outcome(session, task_id)


@router.delete("/{task_id}")
def withdraw_proposal(session: Proposing, task_id: UUID) -> ProposalOutcome:
    """Withdraw a proposal that its member has not approved. A key can withdraw only its own."""
    return proposals.withdraw(session, task_id)
