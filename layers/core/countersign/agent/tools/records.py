from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel, Field

from countersign.agent.schemas import NOT_FOR_MODELS
from countersign.agent.tooling import Changed, Tier, read_tool, write_tool
from countersign.workspace import lookup, records
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.names import Arguments
from countersign.workspace.records.link_edits import Edit
from countersign.workspace.storage import linked_records
from countersign.workspace.structure import Side
from countersign.workspace.transfer import attachments

MAX_LINKS_LISTED = 20


class CreateRecord(Arguments):
    object: str
    values: dict[str, Any]
    """By field name. A relation's name takes a record, or a list of them, and a file field an upload's name."""
    owner: str | None = None
    """The user by default."""


class Created(Changed):
    record: str


@write_tool("create", needs="create", shows=("record", "link"))
def create_record(draft: Draft, args: CreateRecord) -> Created:
    """Add one new record. For many, use import_records."""
    obj = draft.object(args.object)
    record = records.create(draft, obj, attachments.attach(draft, obj, args.values), args.owner)
    return Created(change=draft.change, record=record.reference)


class OneRecord(Arguments):
    object: str
    record: str


class LinkedRecord(BaseModel):
    record: str
    title: str


class Links(BaseModel):
    object: str
    total: int
    records: list[LinkedRecord]


class WholeRecord(BaseModel):
    record: str
    values: dict[str, Any]
    currencies: dict[str, str]
    owner: str
    created_by: str
    created_at: datetime
    updated_by: str
    updated_at: datetime
    links: dict[str, Links]


@read_tool(needs="read")
def get_record(workspace: Workspace, args: OneRecord) -> WholeRecord:
    """Read one record, with its owner and links."""
    obj = workspace.object(args.object)
    record = lookup.find(workspace, obj, args.record)
    fields = workspace.fields(obj)
    assert record.created_by and record.created_at and record.updated_by and record.updated_at
    return WholeRecord(
        record=record.reference,
        values=records.shown_values(workspace, fields, record),
        currencies={field.name: field.currency for field in fields if field.currency},
        owner=workspace.members[record.owner_id].name,
        created_by=workspace.members[record.created_by].name,
        created_at=record.created_at.astimezone(workspace.caller.zone),
        updated_by=workspace.members[record.updated_by].name,
        updated_at=record.updated_at.astimezone(workspace.caller.zone),
        links={side.name: _links(workspace, side, record.id) for side in workspace.sides(obj)},
    )


def _links(workspace: Workspace, side: Side, record_id: UUID) -> Links:
    far = workspace.far_object(side)
    first = linked_records.linked(workspace, side, [record_id], MAX_LINKS_LISTED)[record_id]
    return Links(
        object=far.name,
        total=len(first)
        if len(first) < MAX_LINKS_LISTED
        else linked_records.count(workspace, side, record_id),
        records=[
            LinkedRecord(record=linked.reference, title=linked_records.title(workspace, far, linked))
            for linked in first
        ],
    )


class UpdateRecord(OneRecord):
    values: dict[str, Any]
    """Only the fields that change, by name. null clears one. A relation here replaces all of its links: to add
    one, use link_records."""
    expected: dict[str, Any] | None = Field(None, json_schema_extra={NOT_FOR_MODELS: True})
    """Fields and relations as you last saw them. If one differs now, nothing is saved: the answer is
    edit_conflict, with the current values."""


@write_tool("update", needs="update", shows=("record", "link"))
def update_record(draft: Draft, args: UpdateRecord) -> Changed:
    """Change values of one existing record."""
    obj = draft.object(args.object)
    records.update(draft, obj, args.record, attachments.attach(draft, obj, args.values), args.expected)
    return Changed(change=draft.change)


class LinkRecords(OneRecord):
    relation: str
    add: list[str] = []
    """Records of the related object."""
    remove: list[str] = []


@write_tool("update", needs="update", shows=("link",))
def link_records(draft: Draft, args: LinkRecords) -> Changed:
    """Link a record to others, or unlink them. Its other links stay, unless only one fits."""
    obj = draft.object(args.object)
    records.link(draft, obj, args.record, Edit(draft.side(obj, args.relation), args.add, args.remove))
    return Changed(change=draft.change)


@write_tool("delete", needs="delete", tier=Tier.DANGER, shows=("record", "link"))
def delete_record(draft: Draft, args: OneRecord) -> Changed:
    """Delete one record. Never use it to delete many."""
    records.delete(draft, draft.object(args.object), args.record)
    return Changed(change=draft.change)
