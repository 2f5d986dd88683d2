"""Update a ticket in an outside REST service at HELPDESK_URL, which knows ETag, If-Match and Idempotency-Key."""

import os
from typing import Literal

import httpx2
from pydantic import BaseModel, PositiveInt

from countersign.agent.tooling import Changed, delivery, write_tool
from countersign.errors import Conflict, Invalid, NotFound, Unavailable
from countersign.workspace.drafts import Draft
from countersign.workspace.names import Arguments


class TicketUpdate(BaseModel):
    ticket: int
    status: str
    if_match: str


def _helpdesk(seconds: float) -> httpx2.Client:
    return httpx2.Client(base_url=os.environ["HELPDESK_URL"], timeout=seconds)


def _unavailable() -> Unavailable:
    return Unavailable("helpdesk_unavailable", "The helpdesk is unavailable.").in_arabic(
        "مكتب الدعم غير متاح."
    )


@delivery(honours_key=True)
def patch_ticket(update: TicketUpdate, key: str) -> None:
    # If-Match covers the time from the approval until now.
    headers = {"Idempotency-Key": key, "If-Match": update.if_match}
    try:
        with _helpdesk(seconds=10) as helpdesk:
            answer = helpdesk.patch(
                f"/tickets/{update.ticket}", json={"status": update.status}, headers=headers
            )
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        raise _unavailable() from None
    if answer.status_code in (429, 503):
        raise _unavailable()
    if answer.status_code == 412:
        changed = Conflict("stale", "The ticket was changed in the helpdesk first.")
        raise changed.in_arabic("تغيّرت التذكرة في مكتب الدعم قبل ذلك.")
    if answer.is_client_error:
        refused = Invalid("helpdesk_refused", f"The helpdesk answered {answer.status_code}.")
        raise refused.in_arabic(f"أجاب مكتب الدعم بالرمز {answer.status_code}.")
    answer.raise_for_status()  # any other failure may have come after the update


class SetTicketStatus(Arguments):
    ticket: PositiveInt
    status: Literal["open", "pending", "solved"]


@write_tool("update", needs="workspace.manage", sends=patch_ticket)
def set_ticket_status(draft: Draft, args: SetTicketStatus) -> Changed:
    """Set the status of a ticket in the helpdesk."""
    # This read is made again after the approval. If the ETag has moved, so has the payload, and the card is stale.
    try:
        with _helpdesk(seconds=3) as helpdesk:  # briefly, because the draft's transaction is open
            ticket = helpdesk.get(f"/tickets/{args.ticket}")
    except httpx2.TransportError:
        raise _unavailable() from None
    if ticket.status_code == 404:
        raise NotFound("not_found", "There is no such ticket.").in_arabic("لا توجد هذه التذكرة.")
    if not ticket.is_success:
        raise _unavailable()
    draft.describe(None, f"Update ticket {args.ticket}", f"تحديث التذكرة {args.ticket}")
    if (status := ticket.json()["status"]) != args.status:
        draft.show(draft.say("Status", "الحالة"), status, args.status)
        draft.send(TicketUpdate(ticket=args.ticket, status=args.status, if_match=ticket.headers["ETag"]))
    return Changed(change=draft.change)
