"""Find the record that a person means, and keep a card bound to it."""

import re
from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from countersign.errors import NotFound
from countersign.messages import _
from countersign.text import fold_name, plain, shorten
from countersign.workspace import links, names, storage, values
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.storage import COLUMNS, Record, linked_records
from countersign.workspace.structure import Field, Object
from countersign.workspace.values import keys, type_of

MAX_CANDIDATES = 10

_REFERENCE = re.compile(r"#(\d{1,18})")
_KEYED = "number IN (SELECT number FROM workspace.record_key WHERE field_id = %(field)s AND {})"


def find(workspace: Workspace, obj: Object, name: str) -> Record:
    """Find a record by "#42", else by its whole title, else by both, else by whole words of its title."""
    if reference := _REFERENCE.fullmatch(plain(name)):
        found = _candidates(workspace, obj, "number = %(number)s", number=int(reference[1]))
    else:
        found = (
            _titled(workspace, obj, name)
            or _mentioned(workspace, obj, name)
            or _containing(workspace, obj, name)
        )
    if not found:
        raise _missing(obj, name)
    if len(found) > 1:
        raise names.ambiguous("record", name, _tell_apart(workspace, obj, found))
    return found[0]


def pinned(draft: Draft, obj: Object, name: str) -> UUID:
    """Return the id of the record that the name meant when the change was proposed."""
    draft.hold(obj.id)
    return UUID(draft.pin(f"record:{obj.id}:{name}", lambda: str(find(draft, obj, name).id)))


def hold(
    draft: Draft, obj: Object, given: Sequence[str], *, brief: bool = False, to_link: bool = False
) -> list[Record]:
    """Find records and lock them, each once, in order of number.

    `brief` is for those that will not be stored. Those that are only `to_link` are locked as they are linked.
    """
    wanted = {pinned(draft, obj, name): name for name in given}
    loaded = storage.load(draft.tx, obj, list(wanted), lock=not to_link, brief=brief) if wanted else []
    held = {record.id: record for record in draft.readable(obj, loaded) if not record.deleted}
    if gone := [name for record_id, name in wanted.items() if record_id not in held]:
        raise _missing(obj, gone[0])
    partial = [record for record in held.values() if _is_only_part(draft, obj, wanted[record.id], record)]
    for record in partial[:MAX_CANDIDATES]:
        part, meant = names.quoted(wanted[record.id]), linked_records.mention(draft, obj, record)
        draft.warn(_("{part} is only part of a title: {record}.", part=part, record=meant))
    return list(held.values())


def target(draft: Draft, obj: Object, name: str) -> Record:
    """Find a record to change and lock it. The card stays bound to this record at this version."""
    [record] = hold(draft, obj, [name])
    draft.depend_on(record.id, None if draft.fixed_in_advance else record.version)
    return record


def _is_only_part(workspace: Workspace, obj: Object, name: str, record: Record) -> bool:
    field = workspace.title_field(obj)
    if not type_of(field).searchable or _REFERENCE.fullmatch(plain(name)):
        return False
    if fold_name(name) == fold_name(linked_records.mention(workspace, obj, record)):
        return False
    return _title_key(workspace, field, name) != keys.key(field, record.data.get(field.key, ""))


def lock_in_order(draft: Draft, record_ids: Collection[UUID]) -> None:
    """Keep the ends of links from being deleted. Others may still edit them and link to them."""
    links.lock_records(draft.tx, record_ids, "KEY SHARE")


def label(workspace: Workspace, obj: Object, record: Record) -> str:
    """Return the record's title in quotes, with its reference if the title alone would not tell which it is."""
    title = linked_records.title(workspace, obj, record)
    alike = _alike(workspace, obj, title)
    plain_enough = title == record.reference or [other.id for other in alike] == [record.id]
    return names.quoted(title) if plain_enough else f"{names.quoted(title)} ({record.reference})"


def _titled(workspace: Workspace, obj: Object, name: str) -> list[Record]:
    """Return the records whose title is spelled exactly so, or else those whose title folds to the same."""
    alike = _alike(workspace, obj, name)
    if len(alike) < 2:
        return alike
    return _alike(workspace, obj, name, "data ->> %(field)s::text = %(name)s") or alike


def _alike(workspace: Workspace, obj: Object, name: str, also: str = "true") -> list[Record]:
    field = workspace.title_field(obj)
    condition = f"{_KEYED.format('key = %(key)s')} AND {also}"
    key = _title_key(workspace, field, name)
    return _candidates(workspace, obj, condition, field=field.id, key=key, name=name.strip())


def _mentioned(workspace: Workspace, obj: Object, name: str) -> list[Record]:
    """Find "#42 Acme", which is how cards and errors name a record and what a model copies. Both parts must fit."""
    if not (reference := _REFERENCE.match(plain(name))):
        return []
    numbered = _candidates(workspace, obj, "number = %(number)s", number=int(reference[1]))
    return [
        record
        for record in numbered
        if fold_name(linked_records.mention(workspace, obj, record)) == fold_name(name)
    ]


def _containing(workspace: Workspace, obj: Object, words: str) -> list[Record]:
    if not fold_name(words):
        return []
    condition = _KEYED.format("strpos(' ' || text || ' ', %(words)s) > 0")
    field = workspace.title_field(obj)
    return _candidates(workspace, obj, condition, field=field.id, words=f" {fold_name(words)} ")


def _missing(obj: Object, name: str) -> NotFound:
    return NotFound(
        "not_found", _("{object} has no record {name}.", object=obj.name, name=names.quoted(name))
    )


def _title_key(workspace: Workspace, field: Field, name: str) -> bytes | None:
    try:
        stored = values.read(field, name, workspace.conventions)
    except values.BadValue:
        return keys.key(field, name) if type_of(field).searchable else None
    return None if stored is None else keys.key(field, stored)


def _candidates(workspace: Workspace, obj: Object, condition: str, **params: Any) -> list[Record]:
    rows = workspace.tx.rows(
        f"""SELECT {COLUMNS} FROM workspace.record
        WHERE object_id = %(object)s AND NOT deleted AND {workspace.scope_sql(obj)}
            AND {condition}
        ORDER BY number LIMIT {MAX_CANDIDATES + 1}""",
        object=obj.id,
        **params,
    )
    return [Record(**row) for row in rows]


def _tell_apart(workspace: Workspace, obj: Object, found: list[Record]) -> list[str]:
    """Describe each of several records by the values in which they differ."""
    others = workspace.fields(obj)[1:]
    telling = [field for field in others if len({str(record.data.get(field.key)) for record in found}) > 1][
        :3
    ]
    owners_differ = len({record.owner_id for record in found}) > 1
    choices = []
    for record in found[:MAX_CANDIDATES]:
        shown = [
            (field.name, values.show(field, record.data.get(field.key), workspace.conventions))
            for field in telling
        ]
        if owners_differ:
            shown.append((workspace.translate(_("Owner")), workspace.members[record.owner_id].name))
        facts = [f"{name}: {shorten(str(value), 40)}" for name, value in shown if value is not None]
        choices.append(", ".join([linked_records.mention(workspace, obj, record), *facts]))
    return choices + [_("and more")] * (len(found) > MAX_CANDIDATES)
