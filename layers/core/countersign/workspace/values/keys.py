"""Typed keys: bytes that sort as a value does. Filters, sorts and uniqueness go through them."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from countersign.db import Tx, as_json
from countersign.text import caseless
from countersign.workspace.structure import Field
from countersign.workspace.values.types import TYPES

RARE = 2000  # values that hold a word


def key(field: Field, item: Any) -> bytes:
    """Return the key of a stored value or, where a field holds a list, of one of its items."""
    return TYPES[field.type].key(item)


def unique_hash(stored: Any) -> bytes:
    """Return the hash by which values count as equal for uniqueness. It ignores only case."""
    return hashlib.sha256(caseless(str(stored)).encode()).digest()[:16]


def holders(tx: Tx, field: Field, hashes: Iterable[bytes]) -> dict[bytes, int]:
    """Return the number of the record that has each of these unique values."""
    rows = tx.rows(
        """SELECT unique_hash, number FROM workspace.record_key
        WHERE field_id = %(field)s AND unique_hash = ANY (%(hashes)s::bytea[])""",
        field=field.id,
        hashes=list(hashes),
    )
    return {row["unique_hash"]: row["number"] for row in rows}


def insert(tx: Tx, entries: Iterable[tuple[Field, int, Any]]) -> None:
    """Write keys. Each entry is a field, a record's number and its stored value."""
    rows = [
        {
            "field_id": field.id,
            "number": number,
            "key": "\\x" + field_type.key(item).hex(),
            "text": field_type.search_text(item),
            "unique_hash": "\\x" + unique_hash(item).hex() if field.unique else None,
        }
        for field, number, stored in entries
        for field_type in [TYPES[field.type]]
        for item in field_type.items(stored)
    ]
    if rows:
        tx.defer(
            """INSERT INTO workspace.record_key (field_id, number, key, text, unique_hash)
            SELECT field_id, number, key, text, unique_hash
            FROM json_populate_recordset(NULL::workspace.record_key, %(rows)s)""",
            rows=as_json(rows),
        )


def containing(tx: Tx, fields: list[Field], word: str) -> list[tuple[UUID, int]] | None:
    """Return the field and record number of each value that holds the word, from the trigram index.

    None where the index is no help: the word has no trigram, or is so common that a scan soon meets it.
    """
    if not re.search(r"[^\W_]{3}|#\d", word):  # the start of a word makes a trigram too
        return None
    rows = tx.rows(
        "SELECT * FROM workspace.keys_containing(%(fields)s::uuid[], %(word)s, %(most)s)",
        fields=[field.id for field in fields],
        word=word,
        most=RARE + 1,
    )
    return [(row["field_id"], row["number"]) for row in rows] if len(rows) <= RARE else None


def equal_to(tx: Tx, pairs: list[tuple[UUID, bytes]]) -> dict[UUID, list[int]]:
    """Return the numbers of the records that have these keys, by field: for each key, one more than `RARE` at most."""
    rows = tx.rows(
        """SELECT wanted.field_id, ARRAY(
            SELECT number FROM workspace.record_key
            WHERE field_id = wanted.field_id AND key = wanted.key ORDER BY number LIMIT %(most)s) AS numbers
        FROM unnest(%(fields)s::uuid[], %(keys)s::bytea[]) wanted (field_id, key)""",
        fields=[field_id for field_id, _key in pairs],
        keys=[wanted for _field_id, wanted in pairs],
        most=RARE + 1,
    )
    numbers: dict[UUID, list[int]] = {}
    for row in rows:
        numbers.setdefault(row["field_id"], []).extend(row["numbers"])
    return numbers


def delete(tx: Tx, field: Field, numbers: list[int] | None = None) -> None:
    """Delete these records' keys for the field, or all of its keys."""
    tx.defer(
        """DELETE FROM workspace.record_key
        WHERE field_id = %(field)s AND (%(all)s OR number = ANY (%(numbers)s::bigint[]))""",
        field=field.id,
        all=numbers is None,
        numbers=numbers or [],
    )
