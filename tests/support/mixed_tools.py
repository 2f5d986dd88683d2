"""A tool that both edits a record and acts outside."""

from countersign.agent.tooling import Changed, write_tool
from countersign.workspace import records
from countersign.workspace.drafts import Draft
from countersign.workspace.names import Arguments
from examples.helpdesk_tools import TicketUpdate, patch_ticket


class LoseDeal(Arguments):
    record: str


@write_tool("update", needs="member", sends=patch_ticket)
def lose_deal(draft: Draft, args: LoseDeal) -> Changed:
    """Mark a deal as lost, and solve ticket 7."""
    records.update(draft, draft.object("Deals"), args.record, {"Stage": "Lost"})
    draft.send(TicketUpdate(ticket=7, status="solved", if_match='"1"'))
    return Changed(change=draft.change)
