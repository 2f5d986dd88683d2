"""Write a workspace to an archive. PostgreSQL makes the lines, so no record is ever parsed."""

import zipfile
from datetime import datetime
from typing import IO, Any

from countersign.archives import contents, downloads, format, limits
from countersign.archives.contents import Contents
from countersign.archives.format import Conventions, Manifest, Part, Piece
from countersign.archives.writer import Writer
from countersign.db import Tx
from countersign.identity.callers import Caller
from countersign.workspace.history import log
from countersign.workspace.structure import KINDS, Object, Relation, Structure
from countersign.workspace.transfer import bucket, files

_ITEMS = """SELECT change_id, item.position, kind, entity_id, before, after
    FROM workspace.change JOIN workspace.change_item item ON item.change_id = change.id"""

# Each part's rows, and their order. Row security keeps them to the workspace; the lists of ids only lead to an index.
_QUERIES: dict[Part[Any], tuple[str, str]] = {
    format.ROLES: (
        "SELECT id, name, permissions, levels, object_levels, field_levels, export FROM identity.role",
        "name",
    ),
    format.MEMBERS: (
        """SELECT id, external_id AS user, name, email, role_id, manager_id, status, language, time_zone
        FROM identity.actor""",
        "external_id",
    ),
    format.COUNTERS: (
        "SELECT object_id, last_number FROM workspace.record_counter WHERE object_id = ANY (%(objects)s::uuid[])",
        "object_id",
    ),
    format.RECORDS: (
        """SELECT id, object_id, number, data, owner_id, deleted, version,
            created_by, updated_by, created_at, updated_at
        FROM workspace.record WHERE object_id = ANY (%(objects)s::uuid[])""",
        "object_id, number",
    ),
    format.LINKS: (
        "SELECT relation_id, source_id, target_id FROM workspace.link WHERE relation_id = ANY (%(relations)s::uuid[])",
        "relation_id",
    ),
    format.CHANGES: (
        f"""SELECT id, tool, label, object_id, actor_id, source_type, {log.AGENT} AS agent, {log.CLIENT} AS client,
            undoes, created_at
        FROM workspace.change""",
        "position",
    ),
    format.STRUCTURE_HISTORY: (f"{_ITEMS} WHERE kind = ANY (%(kinds)s)", "change.position, item.position"),
    format.RECORD_HISTORY: (f"{_ITEMS} WHERE kind <> ALL (%(kinds)s)", "change.position, item.position"),
    format.ERASURES: (
        "SELECT id, object_id, number, record_ids, actor_id, outcome, created_at FROM workspace.erasure",
        "created_at",
    ),
}


def write(tx: Tx, caller: Caller, output: IO[bytes]) -> Contents:
    """Write the archive to an open file. `tx` is a snapshot, so the parts agree however others write meanwhile."""
    structure, now = Structure(tx), tx.value("SELECT now()")
    entities = structure.by_id.values()
    params = {
        "objects": [entity.id for entity in entities if isinstance(entity, Object)],
        "relations": [entity.id for entity in entities if isinstance(entity, Relation)],
        "kinds": list(KINDS),
    }
    counts = (tx.value(f"SELECT count(*) FROM ({rows}) line", **params) for rows, _order in _QUERIES.values())
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        writer = Writer(archive, output, len(entities) + sum(counts))
        pieces = (Piece(kind=entity.kind, entity=entity.model_dump(mode="json")) for entity in entities)
        writer.add_lines(format.STRUCTURE, (piece.model_dump_json() for piece in pieces))
        for part, (rows, order) in _QUERIES.items():
            with tx.stream(
                f"SELECT to_json(line)::text FROM ({rows} ORDER BY {order}) line", **params
            ) as lines:
                writer.add_lines(part, lines)
        _write_files(tx, writer, _files(tx, caller))
        manifest = _manifest(caller, now, writer)
        writer.add_manifest(manifest)
    limits.check_archive(output.tell())
    return contents.count(tx, structure, manifest)


def _manifest(caller: Caller, now: datetime, writer: Writer) -> Manifest:
    return Manifest(
        format=1,
        workspace=caller.tenant.name,
        created_at=now,
        conventions=Conventions.model_validate(caller.tenant, from_attributes=True),
        parts=writer.parts,
    )


def _files(tx: Tx, caller: Caller) -> list[format.File]:
    """Return the caller's own uploads, and the files that records hold or once held.

    Any other upload is private to its owner, and an export or an archive only repeats the records.
    """
    rows = tx.rows(
        """SELECT id, owner_id, name, created_at, is_attached FROM files.file
        WHERE NOT is_archive AND sources = '{}' AND (owner_id = %(caller)s OR is_attached)
        ORDER BY created_at, id""",
        caller=caller.id,
    )
    limits.check_files(len(rows))
    return [format.File(**row) for row in rows]


def _write_files(tx: Tx, writer: Writer, listed: list[format.File]) -> None:
    written = []
    for line in listed:
        file = files.File(**tx.one(f"SELECT {files.COLUMNS} FROM files.file WHERE id = %(id)s", id=line.id))
        if file.inline is not None or bucket.size(file.key):  # an upload's form need never be posted
            writer.add_bytes(format.content_part(file.id), downloads.chunks(file))
            written.append(line.model_dump_json())
    writer.add_lines(format.FILES, written)
