"""The person to erase: their record, every value that it has held, and which of those identify them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from countersign.erasure.spelling import Terms, bare
from countersign.errors import Conflict, NotFound
from countersign.messages import _
from countersign.text import fold, fold_name, plain
from countersign.workspace import names, storage, values
from countersign.workspace.access import Workspace
from countersign.workspace.storage import Record
from countersign.workspace.structure import Field, Object
from countersign.workspace.values import keys, type_of
from countersign.workspace.values.types.file import Attachment

LEAST_LETTERS = 3  # of a word in a name
LEAST_CODE_LETTERS = 6
LEAST_NOTE_LETTERS = 20

_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.[^@\s]+")
_PHONE = re.compile(r"\+?[\d ()./-]{7,}(ext\. \d+)?")
_URL = re.compile(r"https?://(?:www\.)?([^/]+)(.*)")
_DATE_OR_AMOUNT = re.compile(r"\d{4}-\d\d-\d\d(T.*)?|-?\d+\.\d+")
_NAME_FIELD = re.compile(r"\bname\b|اسم")
_OTHERS_NAME_FIELD = re.compile("company|account|organi[sz]ation|employer|شركه|جهه|منشاه")


@dataclass(frozen=True)
class Person:
    object: Object
    record: Record
    records: list[Record]  # this one, and those that were merged into it
    title_key: str
    titles: list[str]  # past and present
    identifiers: list[str]  # what is looked for everywhere
    spellings: list[str]  # of the identifiers
    values: set[str]  # every value, as bare letters
    file_ids: set[UUID]  # of every file that the records have held

    @cached_property
    def record_ids(self) -> set[str]:
        return {str(record.id) for record in self.records}

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.spellings)

    @cached_property
    def name_words(self) -> list[str]:
        """The words of the titles. Alone they are too common to look for, except in what concerns the record."""
        words = (word for title in self.titles for word in title.split())
        return [word for word in words if len(bare(word)) >= LEAST_LETTERS]

    @property
    def has_one_word_name(self) -> bool:
        return any(not self.terms.are_in(title) for title in self.titles)


def find_object(workspace: Workspace, name: str) -> Object:
    """Find an object even if it is deleted, as it is once its import has been undone. Its records remain."""
    try:
        return workspace.object(name, inactive=True)
    except NotFound:
        deleted = [
            obj for obj in workspace.structure.by_id.values() if isinstance(obj, Object) and obj.deleted
        ]
        for obj in [obj for obj in deleted if obj.slug == name] or names.matching(name, deleted)[::-1]:
            return obj
        raise


def find_record(workspace: Workspace, obj: Object, name: str) -> UUID:
    """Find a record, live or deleted, by "#42" or by its whole title. A part of a title is too risky here."""
    reference = re.fullmatch(r"#(\d{1,18})", plain(name))
    rows = workspace.tx.rows(
        """SELECT id, number, data ->> %(title)s AS title FROM workspace.record
        WHERE object_id = %(object)s AND (%(number)s::bigint IS NULL OR number = %(number)s) ORDER BY number""",
        object=obj.id,
        title=fields_of(workspace, obj)[0].key,
        number=reference and int(reference[1]),
    )
    wanted = fold_name(name)
    found = [row for row in rows if reference or (row["title"] and fold_name(row["title"]) == wanted)]
    if not found:
        raise NotFound(
            "not_found", _("{object} has no record {name}.", object=obj.name, name=names.quoted(name))
        )
    if len(found) > 1:
        raise names.ambiguous("record", name, [f"#{row['number']}" for row in found[:10]])
    record_id: UUID = found[0]["id"]
    return record_id


def fields_of(workspace: Workspace, obj: Object) -> list[Field]:
    """Return the object's fields, oldest first, with those that have been deleted."""
    entities = workspace.structure.by_id.values()
    return [field for field in entities if isinstance(field, Field) and field.object_id == obj.id]


def load(workspace: Workspace, obj: Object, record_id: UUID, also: Sequence[str], *, lock: bool) -> Person:
    """`also` holds further spellings, which the admin knows and the record does not."""
    records = storage.load(workspace.tx, obj, _with_merged(workspace, record_id), lock=lock)
    _require_not_erased(workspace, record_id)
    fields = fields_of(workspace, obj)
    held = _values_ever_held(workspace, records, fields)
    titles = _texts(fields[0], held)
    full_names = [*_full_names(titles, fields, held), *also]
    identifiers = [*full_names, *_other_identifiers(workspace, records, fields, held)]
    spellings = [
        *(spelling for value in identifiers for spelling in _spellings(value, workspace.conventions.region)),
        *(" ".join([name.split()[-1], *name.split()[:-1]]) for name in full_names),
        *(f"{record.reference} {title}" for record in records for title in titles),
    ]
    return Person(
        object=obj,
        record=next(record for record in records if record.id == record_id),
        records=records,
        title_key=fields[0].key,
        titles=titles,
        identifiers=list(dict.fromkeys(identifiers)),
        spellings=spellings,
        values={
            bare(str(form))
            for field in fields
            for value in held[field.key]
            for form in _forms(workspace, field, value)
        },
        file_ids={file.id for stored in held.values() for file in map(Attachment.of, stored) if file},
    )


def _require_not_erased(workspace: Workspace, record_id: UUID) -> None:
    sql = "SELECT id FROM workspace.erasure WHERE %(record)s = ANY (record_ids)"
    if erasure_id := workspace.tx.value(sql, record=record_id):
        raise Conflict("already_erased", _("This record has already been erased."), erasure=str(erasure_id))


def _with_merged(workspace: Workspace, record_id: UUID) -> list[UUID]:
    """Return the record with the duplicates that were merged into it, since they are the same person."""
    rows = workspace.tx.rows(
        """WITH RECURSIVE same (id) AS (
            SELECT %(record)s::uuid
            UNION
            SELECT merged.entity_id FROM same
            JOIN workspace.change_item kept ON kept.entity_id = same.id AND NOT kept.after ? 'deleted'
            JOIN workspace.change ON change.id = kept.change_id AND tool = 'merge_records'
            JOIN workspace.change_item merged ON merged.change_id = change.id AND merged.after -> 'deleted' = 'true'
            JOIN workspace.record ON record.id = merged.entity_id AND record.deleted
            WHERE NOT EXISTS (SELECT FROM workspace.change undo WHERE undo.undoes = change.id))
        SELECT id FROM same""",
        record=record_id,
    )
    return [row["id"] for row in rows]


def _values_ever_held(
    workspace: Workspace, records: list[Record], fields: list[Field]
) -> dict[str, list[Any]]:
    """Return each field's values by its key, the present one first."""
    history = workspace.tx.rows(
        "SELECT before, after FROM workspace.change_item WHERE entity_id = ANY (%(ids)s) AND kind = 'record'",
        ids=[record.id for record in records],
    )
    states = [*(record.data for record in records), *(side or {} for row in history for side in row.values())]
    return {
        field.key: [state[field.key] for state in states if state.get(field.key) is not None]
        for field in fields
    }


def _texts(field: Field, held: dict[str, list[Any]]) -> list[str]:
    return list(dict.fromkeys(value for value in held[field.key] if isinstance(value, str)))


def _full_names(titles: list[str], fields: list[Field], held: dict[str, list[Any]]) -> Iterator[str]:
    """Yield the names of two words or more. A one-word title is taken as a first name, if a last name follows it."""
    for title in titles:
        if len(title.split()) > 1:
            yield title
    for following in fields[1:2]:
        if _holds_names(following):
            firsts = (title for title in titles if len(title.split()) == 1)
            yield from (f"{first} {last}" for first in firsts for last in _texts(following, held))


def _holds_names(field: Field) -> bool:
    name = fold(field.name)
    return bool(_NAME_FIELD.search(name) or name == "surname") and not _OTHERS_NAME_FIELD.search(name)


def _other_identifiers(
    workspace: Workspace, records: list[Record], fields: list[Field], held: dict[str, list[Any]]
) -> Iterator[str]:
    """Values are judged by their shape, because a field may have had another type when it held them."""
    option_ids = _option_ids(workspace, fields)
    for field in fields:
        for value in _texts(field, held):
            if value in option_ids or Attachment.of(value):
                continue
            reaches_them = _EMAIL.fullmatch(value) or (value.startswith("+") and _PHONE.fullmatch(value))
            if reaches_them or (
                _is_personal(field, value) and not _is_shared(workspace, records, field, value)
            ):
                yield value


def _is_personal(field: Field, value: str) -> bool:
    """Tell a profile's address, a code, a street address, a note or another name from a city or a job title."""
    letters, words, kind = bare(value), len(value.split()), type_of(field)
    digits = sum(map(str.isdigit, letters))
    if address := _URL.fullmatch(value):
        return bool(bare(address[2]))
    if len(letters) < LEAST_CODE_LETTERS or _DATE_OR_AMOUNT.fullmatch(value):
        return False
    return field.unique or (
        kind.searchable
        and (
            digits >= LEAST_CODE_LETTERS
            or (digits > 0 and words >= 3)
            or (kind.is_long and len(letters) >= LEAST_NOTE_LETTERS)
            or (words > 1 and _holds_names(field))
        )
    )


def _is_shared(workspace: Workspace, records: list[Record], field: Field, value: str) -> bool:
    return type_of(field).searchable and bool(
        workspace.tx.rows(
            """SELECT number FROM workspace.record_key
            WHERE field_id = %(field)s AND key = %(key)s AND number <> ALL (%(own)s::bigint[]) LIMIT 1""",
            field=field.id,
            key=keys.key(field, value),
            own=[record.number for record in records],
        )
    )


def _option_ids(workspace: Workspace, fields: list[Field]) -> set[str]:
    """Return the ids of the options that the fields have ever had. A record stores these, and they look like codes."""
    rows = workspace.tx.rows(
        """SELECT jsonb_path_query(after, '$.options[*].id') AS id FROM workspace.change_item
        WHERE entity_id = ANY (%(fields)s)""",
        fields=[field.id for field in fields],
    )
    return {row["id"] for row in rows}


def _spellings(value: str, region: str) -> Iterator[str]:
    """Yield the value, and the forms of it that differ in more than case and punctuation."""
    import phonenumbers

    yield value
    if address := _URL.fullmatch(value):
        yield address[1] + address[2]
    if _PHONE.fullmatch(value) and phonenumbers.is_possible_number_string(value, region):
        number = phonenumbers.parse(value, region)
        number.extension = None
        own = phonenumbers.national_significant_number(number)
        at_home = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
        for dialled in (own, at_home):
            yield from (
                f"{prefix}{dialled}" for prefix in ("", number.country_code, f"00{number.country_code}")
            )


def _forms(workspace: Workspace, field: Field, stored: Any) -> list[Any]:
    """Return the value as it is stored and, if the field could still hold it, as it is shown."""
    if file := Attachment.of(stored):
        return [stored, file.name]
    fits = type_of(field).could_hold(field, stored, workspace.conventions)
    return [stored, values.show(field, stored, workspace.conventions)] if fits else [stored]
