"""The policy guard. Every call of a tool passes it, and what it does not recognise it refuses."""

from typing import Literal, cast, get_args

from pydantic import BaseModel

from countersign.approvals.cards import BoundCall, Card, Decision
from countersign.approvals.tools import Tier, Tool
from countersign.errors import Forbidden
from countersign.identity.roles import Permission, Verb
from countersign.messages import _, joined
from countersign.tasks import Autonomy
from countersign.workspace.access import Workspace


def needs_confirmation(tool: Tool) -> bool:
    """The gate and the guard both ask this, so they cannot disagree."""
    return tool.tier is not Tier.READ


def route(call: BoundCall, authority: Autonomy) -> Literal["draft", "card", "alone"]:
    """Say what becomes of a write. It is asked when the write is proposed, and again when it is applied."""
    if authority == "draft_only":
        return "draft"
    needs_a_person = call.intent.tier == "DANGER" or call.automates or call.intent.preview.effect
    return "alone" if authority == "may_act_alone" and not needs_a_person else "card"


def authority_lowered() -> Forbidden:
    return Forbidden(
        "authority_lowered", _("The agent's authority for this has just been lowered, so it did not run.")
    )


def authorize(workspace: Workspace, tool: Tool, args: BaseModel) -> None:
    target = getattr(args, "object", None)
    if tool.needs in get_args(Permission):
        workspace.caller.require(cast(Permission, tool.needs))
    elif tool.needs in get_args(Verb) and isinstance(target, str):
        workspace.require(
            "read" if tool.personal else cast(Verb, tool.needs), workspace.object(target, inactive=True)
        )
    elif tool.needs != "member":
        raise Forbidden("forbidden", _("{tool} has no valid policy, so it cannot run.", tool=tool.name))


def approved_call(card: Card | None, position: int) -> BoundCall:
    """The call as the card's row has it. Nothing else can stand for a person's approval."""
    if card and card.status == "approved":
        for call in card.approved:
            if call.position == position:
                return call
    if card and card.decision and any(call.position == position for call in card.proposed):
        raise declined(card.decision)
    raise Forbidden("not_approved", _("This change was not approved, so it did not run."))


def declined(decision: Decision) -> Forbidden:
    """An approver's comment is for the requester to read, and a requester's reason for the model."""
    advice = "Do not propose it again."
    if approver := decision.declined_by:
        message = joined([_("{approver} declined this change.", approver=approver), decision.reason])
        return Forbidden("declined", message, approver=approver).advising(advice)
    reason = f" Their reason: {decision.reason}" if decision.reason else ""
    return Forbidden("declined", _("The user declined this change.")).advising(advice + reason)
