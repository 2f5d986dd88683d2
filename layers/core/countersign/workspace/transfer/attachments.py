"""Attach an upload to a record. From then on it never expires, and the record's rights decide who reads it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from countersign.db import Row, Tx, transaction
from countersign.errors import Invalid, Problem
from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.structure import Field, Object, Structure
from countersign.workspace.transfer import bucket, file_quota, files
from countersign.workspace.transfer.files import File
from countersign.workspace.values import keys, type_of
from countersign.workspace.values.types.file import Attachment


def attach(draft: Draft, obj: Object, given: dict[str, Any]) -> dict[str, Any]:
    """Attach the files that a record's values name, and return the values in the form that `records` takes."""
    ready = dict(given)
    for name, value in given.items():
        reference = value.get("file") if isinstance(value, dict) else value  # a read shows it as an object
        if isinstance(reference, str) and reference.strip() and (field := _file_field(draft, obj, name)):
            ready[name] = _attach(draft, field, reference)
    return ready


def find(workspace: Workspace, file_id: UUID) -> File:
    """Find a file to download: one that a record shows the caller, or else an unattached one of their own."""
    sql = f"SELECT {files.COLUMNS} FROM files.file WHERE id = %(id)s AND is_attached"
    if (row := workspace.tx.row(sql, id=file_id)) and _may_read(workspace, file := File(**row)):
        return file
    return files.find(workspace.tx, workspace.caller, str(file_id))


def holders(tx: Tx, structure: Structure, file: File) -> list[UUID]:
    """Return the live records that hold the file, whoever may read them."""
    return [row["id"] for row in _holding(tx, file, structure.live(Field), "true")]


def settle(tenant_id: UUID, file_id: UUID) -> None:
    """Count a file in the bucket for its real size once it can no longer change, and delete its spare copy.

    That is the upload if it has been attached, and otherwise what an attachment that was rolled back has left.
    """
    with transaction(tenant_id) as tx:
        sql = f"SELECT {files.COLUMNS} FROM files.file WHERE id = %(id)s AND measure_at <= now() FOR UPDATE"
        if row := tx.row(sql, id=file_id):
            file = File(**row)
            bucket.delete(file.upload_key if file.is_attached else file.attachment_key)
            file_quota.settle(tx, file.id, bucket.size(file.key))


def _file_field(workspace: Workspace, obj: Object, name: str) -> Field | None:
    with suppress(Problem):  # a relation, or a mistake that the write will report
        return field if type_of(field := workspace.field(obj, name)).holds_file else None
    return None


def _attach(draft: Draft, field: Field, reference: str) -> Attachment:
    """The file must be one that the caller may download, or their own that no record holds any more."""
    # Pinned, so that a later upload of the same name is not what an approved card attaches.
    file_id = draft.pin(f"file:{reference}", lambda: str(_find_id(draft, reference.strip())))
    row = draft.tx.row(
        f"""SELECT {files.COLUMNS}, owner_id, sources <> '{{}}' AS is_export FROM files.file
        WHERE id = %(id)s AND NOT is_archive""",
        id=file_id,
    )
    if row is None:
        raise files.not_found(reference)
    is_own, is_export = row.pop("owner_id") == draft.caller.id, row.pop("is_export")
    file = File(**row)
    if not (_may_read(draft, file) or (is_own and not holders(draft.tx, draft.structure, file))):
        raise files.not_found(reference)
    if is_export:  # its readers would get records that only its owner may read
        message = _("{name} is an export, which cannot be attached.", name=names.quoted(file.name))
        raise Invalid("invalid_value", message, field=field.name)
    if not file.is_attached:
        _keep(draft.tx, file)
    return Attachment(file.id, file.name)


def _find_id(workspace: Workspace, reference: str) -> UUID:
    """A reference may be anyone's, and is judged later. A name is that of the caller's latest upload."""
    try:
        return UUID(reference)
    except ValueError:
        found: UUID | None = workspace.tx.value(
            """SELECT id FROM files.file WHERE owner_id = %(owner)s AND name = %(name)s AND NOT is_archive
            ORDER BY created_at DESC LIMIT 1""",
            owner=workspace.caller.id,
            name=reference,
        )
    if found is None:
        raise files.not_found(reference)
    return found


def _may_read(workspace: Workspace, file: File) -> bool:
    shown = [field for field in workspace.fields_of_every_object() if field.active]
    return bool(_holding(workspace.tx, file, shown, workspace.readable_sql()))


def _holding(tx: Tx, file: File, fields: Sequence[Field], condition: str) -> list[Row]:
    if not (file.is_attached and (fields := [field for field in fields if type_of(field).holds_file])):
        return []
    return tx.rows(
        f"""SELECT record.id FROM workspace.record_key held
        JOIN workspace.field ON field.id = held.field_id
        JOIN workspace.record ON record.object_id = field.object_id AND record.number = held.number
        WHERE held.field_id = ANY (%(fields)s::uuid[]) AND held.key = %(key)s AND NOT record.deleted
            AND {condition}""",
        fields=[field.id for field in fields],
        key=keys.key(fields[0], Attachment(file.id, file.name).stored),
    )


def _keep(tx: Tx, file: File) -> None:
    """A file in the bucket is copied to where no upload form can replace it, and no lifecycle rule removes it."""
    if file.inline is None:
        content = file.content  # which fixes its digest, so that the write keeps what the preview read
        if not tx.rehearsing:
            with transaction(file.tenant_id) as apart:  # so that `settle` comes even after a rollback
                file_quota.measure_later(apart, file.id)
            bucket.put(file.attachment_key, content)
    if not file_quota.count_for_good(tx, file.id):  # it has just expired
        raise files.not_found(file.name)
