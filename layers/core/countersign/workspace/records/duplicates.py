"""Records that are likely to be the same thing, among those that the caller may read."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from countersign.errors import Invalid
from countersign.messages import _, listed
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import progress
from countersign.workspace.drafts import Draft
from countersign.workspace.query.filters import Match, Params
from countersign.workspace.storage import BRIEF_COLUMNS, Record, linked_records, numbering
from countersign.workspace.structure import Field, Object
from countersign.workspace.values import type_of

MAX_WARNED = 3
KEYS_PER_RECORD = 50  # reading so many keys costs about as much as writing a record


@dataclass(frozen=True)
class Group:
    numbers: list[int]
    fields: list[Field]  # in which some of them are alike


def telling_fields(workspace: Workspace, obj: Object) -> list[Field]:
    """Return the title if it is a name, and the emails, phones and web addresses."""
    title = workspace.title_field(obj)
    return [
        field
        for field in workspace.fields(obj)
        if type_of(field).tells_apart or (field.id == title.id and type_of(field).searchable)
    ]


def groups(workspace: Workspace, obj: Object, fields: list[Field], match: Match) -> list[Group]:
    """Return the groups, oldest first. With `any`, a record that is like two others joins their groups into one."""
    if lists := [field.name for field in fields if type_of(field).many]:
        raise Invalid(
            "invalid_arguments", _("{field} holds a list, so it cannot name one record.", field=lists[0])
        )
    progress.expect(progress.Size(numbering.live_records(workspace.tx, obj) * len(fields) // KEYS_PER_RECORD))
    comparisons = [fields] if match == "all" and fields else [[field] for field in fields]
    alike = [(compared, numbers) for compared in comparisons for numbers in _alike(workspace, obj, compared)]
    leaders: dict[int, int] = {}

    def leader(number: int) -> int:
        while (above := leaders.setdefault(number, number)) != number:
            leaders[number] = leaders[above]
            number = leaders[number]
        return number

    for _compared, numbers in alike:
        found = set(map(leader, numbers))
        leaders.update(dict.fromkeys(found, min(found)))
    members: dict[int, list[int]] = defaultdict(list)
    for number in sorted(leaders):
        members[leader(number)].append(number)
    shared: dict[int, dict[Field, None]] = defaultdict(dict)
    for compared, numbers in alike:
        shared[leader(numbers[0])] |= dict.fromkeys(compared)
    return [Group(numbers, list(shared[first])) for first, numbers in members.items()]


def held_keys(workspace: Workspace, obj: Object, field: Field, wanted: Iterable[bytes]) -> set[bytes]:
    """Return those of these keys that a record has for the field."""
    rows = workspace.tx.rows(
        f"""SELECT key FROM unnest(%(keys)s::bytea[]) wanted (key) WHERE EXISTS (
            SELECT FROM {_readable_keys(workspace, obj)} AND field_id = %(field)s AND key = wanted.key OFFSET 0)""",
        keys=list(set(wanted)),
        field=field.id,
    )
    return {row["key"] for row in rows}


def warning_later(draft: Draft, obj: Object, data: dict[str, Any]) -> Callable[[], None]:
    """Look for records like one that is about to be created, with the next query. Call the result to warn of them.

    What the card said when it was raised is pinned, so that a namesake who arrives later does not spoil it.
    """
    fields = {field.id: field for field in telling_fields(draft, obj) if field.key in data}
    pending = (
        _lookalikes_later(draft, obj, fields.values(), data)
        if fields and "lookalikes" not in draft.pins
        else None
    )

    def describe() -> list[tuple[str, list[str]]]:
        described = []
        for row in pending() if pending else ():
            shared, record = row.pop("fields"), Record(**row)
            draft.pin(f"record:alike:{record.id}", record.id.__str__)  # whoever reads the card must read it
            names = [field.name for field in fields.values() if field.id in shared]
            described.append((linked_records.mention(draft, obj, record), names))
        return described

    def warn() -> None:
        alike = draft.pin("lookalikes", describe)
        draft.report |= {"duplicates": [mention for mention, _shared in alike]} if alike else {}
        for mention, shared in alike:
            draft.warn(
                _(
                    "This may be a duplicate of {record}, which has the same {fields}.",
                    record=mention,
                    fields=listed(shared),
                )
            )

    return warn


def _lookalikes_later(
    workspace: Workspace, obj: Object, fields: Iterable[Field], data: dict[str, Any]
) -> Callable[[], list[dict[str, Any]]]:
    params, searches = Params(), []
    for field in fields:
        field_type, item = type_of(field), data[field.key]
        own = field_type.likeness_sql(
            params.add(field_type.key(item)), f"{params.add(field_type.search_text(item))}::text"
        )
        searches += [
            f"""(SELECT field_id, number FROM {_readable_keys(workspace, obj)} AND field_id = {params.add(field.id)}
                AND key BETWEEN {params.add(low)} AND {params.add(high)}
                AND {field_type.likeness_sql("key", "text")} = {own} ORDER BY key, number LIMIT {MAX_WARNED})"""
            for low, high in field_type.alike_keys(item)
        ]
    return workspace.tx.later(
        f"""WITH alike AS MATERIALIZED (
            SELECT number, array_agg(field_id) AS fields FROM ({" UNION ".join(searches)}) found
            GROUP BY number ORDER BY count(*) DESC, number LIMIT {MAX_WARNED})
        SELECT held.*, fields FROM alike, LATERAL (
            SELECT {BRIEF_COLUMNS} FROM workspace.record
            WHERE object_id = {params.add(obj.id)} AND number = alike.number OFFSET 0) held
        ORDER BY cardinality(fields) DESC, held.number""",
        **params,
    ).get


def _alike(workspace: Workspace, obj: Object, fields: list[Field]) -> list[list[int]]:
    """Return each set of records that are alike in all of these fields."""
    params = Params()
    first, *others = (
        f"""(SELECT number, {type_of(field).likeness_sql("key", "text")} AS likeness_{at}
        FROM {_readable_keys(workspace, obj)} AND field_id = {params.add(field.id)}) field_{at}"""
        for at, field in enumerate(fields)
    )
    joins = " ".join(f"JOIN {other} USING (number)" for other in others)
    rows = workspace.tx.rows(
        f"""SELECT array_agg(number) AS numbers FROM {first} {joins}
        GROUP BY {", ".join(f"likeness_{at}" for at in range(len(fields)))} HAVING count(*) > 1""",
        **params,
    )
    return [row["numbers"] for row in rows]


def _readable_keys(workspace: Workspace, obj: Object) -> str:
    """Return a table and WHERE for the keys of the records that the caller may read. Only live ones have keys."""
    if workspace.may_all("read", obj):
        return "workspace.record_key WHERE true"
    return f"""workspace.record_key WHERE EXISTS (SELECT FROM workspace.record
        WHERE object_id = '{obj.id}' AND record.number = record_key.number AND {workspace.scope_sql(obj)} OFFSET 0)"""
