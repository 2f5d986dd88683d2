from typing import Annotated, Any

from annotated_types import MaxLen

from countersign.agent.tooling import Changed, Tier, write_tool
from countersign.workspace.drafts import Draft
from countersign.workspace.records import bulk
from countersign.workspace.records.bulk import Selection
from countersign.workspace.transfer import attachments


class BulkChanged(Changed):
    updated: int


class BulkAssignRecords(Selection):
    object: str
    owner: str
    """The new owner: a member's name or email, or "me"."""


@write_tool("update", needs="update", shows=("record",))
def bulk_assign_records(draft: Draft, args: BulkAssignRecords) -> BulkChanged:
    """Give one record or many to another owner."""
    updated = bulk.assign(draft, draft.object(args.object), args, args.owner)
    return BulkChanged(change=draft.change, updated=updated)


class BulkUpdateRecords(Selection):
    object: str
    values: dict[str, Any] = {}
    """By field name, never the title. null clears a field, one at most."""
    formulas: Annotated[dict[str, str], MaxLen(20)] = {}
    """For a value that differs by record: {"Price": "ROUND({Price} * 1.05, 2)"}. For all, filter on not_empty."""


@write_tool("update", needs="update", tier=Tier.DANGER, shows=("record",))
def bulk_update_records(draft: Draft, args: BulkUpdateRecords) -> BulkChanged:
    """Set values on many records. Never use it to empty records in place of deleting them."""
    obj = draft.object(args.object)
    updated = bulk.update(draft, obj, args, attachments.attach(draft, obj, args.values), args.formulas)
    return BulkChanged(change=draft.change, updated=updated)
