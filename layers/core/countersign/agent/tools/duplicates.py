from datetime import datetime
from typing import Annotated, Any

from annotated_types import Ge, Interval, Len, MaxLen
from pydantic import BaseModel

from countersign.agent.tooling import Changed, Tier, read_tool, write_tool
from countersign.text import shorten
from countersign.workspace import records, storage
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_MERGED
from countersign.workspace.names import Arguments
from countersign.workspace.query.filters import Match
from countersign.workspace.records import duplicates, merging
from countersign.workspace.storage import Record, linked_records
from countersign.workspace.structure import Field, Object
from countersign.workspace.transfer import attachments

MAX_SHOWN_CHARACTERS = 200


class FindDuplicates(Arguments):
    object: str
    fields: Annotated[list[str], MaxLen(10)] = []
    """By default the title, emails, phones and web addresses."""
    match: Match = "any"
    """Whether records must be alike in any of the fields, or in all."""
    limit: Annotated[int, Interval(ge=1, le=50)] = 20
    offset: Annotated[int, Ge(0)] = 0


class Duplicate(BaseModel):
    record: str
    title: str
    values: dict[str, Any]
    owner: str
    created_at: datetime | None


class DuplicateGroup(BaseModel):
    fields: list[str]  # in which they are alike
    size: int
    records: list[Duplicate]


class Duplicates(BaseModel):
    total: int
    compared: list[str]
    groups: list[DuplicateGroup]


@read_tool(needs="read", long=True)
def find_duplicates(workspace: Workspace, args: FindDuplicates) -> Duplicates:
    """Find groups of records that may be the same thing, by name, email, phone or web domain."""
    obj = workspace.object(args.object)
    named = dict.fromkeys(workspace.field(obj, name) for name in args.fields)
    fields = list(named) or duplicates.telling_fields(workspace, obj)
    found = duplicates.groups(workspace, obj, fields, args.match)
    page = found[args.offset : args.offset + args.limit]
    listed = [group.numbers[: MAX_MERGED + 1] for group in page]
    numbers = [number for some in listed for number in some]
    shown = {
        record.number: _shown(workspace, obj, fields, record)
        for record in storage.numbered(workspace, obj, numbers)
    }
    return Duplicates(
        total=len(found),
        compared=[field.name for field in fields],
        groups=[
            DuplicateGroup(
                fields=[field.name for field in group.fields],
                size=len(group.numbers),
                records=[shown[number] for number in some if number in shown],
            )
            for group, some in zip(page, listed, strict=True)
        ],
    )


def _shown(workspace: Workspace, obj: Object, fields: list[Field], record: Record) -> Duplicate:
    values = records.shown_values(workspace, fields, record)
    return Duplicate(
        record=record.reference,
        title=linked_records.title(workspace, obj, record),
        values={
            name: shorten(value, MAX_SHOWN_CHARACTERS) if isinstance(value, str) else value
            for name, value in values.items()
        },
        owner=workspace.members[record.owner_id].name,
        created_at=record.created_at and record.created_at.astimezone(workspace.caller.zone),
    )


class MergeRecords(Arguments):
    object: str
    keep: str
    merge: Annotated[list[str], Len(1, MAX_MERGED)]
    """These are deleted. Their links move to keep, and their values fill its empty fields."""
    values: dict[str, Any] = {}
    """Values that win over those of keep."""


class Merged(Changed):
    record: str


@write_tool("delete", needs="delete", tier=Tier.DANGER, shows=("record", "link"))
def merge_records(draft: Draft, args: MergeRecords) -> Merged:
    """Merge duplicates into one record. Each merged record counts as a deletion."""
    obj = draft.object(args.object)
    kept = merging.merge(draft, obj, args.keep, args.merge, attachments.attach(draft, obj, args.values))
    return Merged(change=draft.change, record=kept.reference)
