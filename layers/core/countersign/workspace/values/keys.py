"""Typed keys: bytes that sort as a value does. Filters, sorts and uniqueness go through them."""

import hashlib
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any
from uuid import UUID

from countersign.db import Tx, as_json
from countersign.text import caseless, fold
from countersign.workspace.structure import NUMERIC, TEXTUAL, Field

PREFIX_BYTES = 112  # a longer key would bloat, and at last overflow, the B-tree
RARE = 2000  # values that hold a word


def key(field: Field, stored: Any) -> bytes:
    """For a multi_select, of one of its options."""
    if field.type in NUMERIC:
        return number_key(Decimal(stored))
    return text_key(fold(stored)) if field.type in TEXTUAL else str(stored).encode()


def text_key(folded: str) -> bytes:
    """Long text ends in its hash: equality stays exact, and order holds as far as the prefix."""
    whole = folded.encode()
    return whole if len(whole) <= PREFIX_BYTES else whole[:PREFIX_BYTES] + hashlib.sha256(whole).digest()[:16]


def prefix_range(folded: str) -> tuple[bytes, bytes]:
    """Between these lies the key of every text that starts so."""
    prefix = folded.encode()[:PREFIX_BYTES]
    return prefix, prefix + b"\xff" * 16


def searchable_text(field: Field, stored: Any) -> str | None:
    """A phone's is its digits, as dialled from abroad and at home."""
    if field.type != "phone":
        return fold(stored) if field.type in TEXTUAL else None
    import phonenumbers

    national = phonenumbers.format_number(phonenumbers.parse(stored), phonenumbers.PhoneNumberFormat.NATIONAL)
    return f"{stored[1:]} {phonenumbers.normalize_digits_only(national)}"


def phone_digits(folded: str) -> str:
    """What to look for in a phone's text. Empty unless this could be part of a phone number."""
    if not re.fullmatch(r"[\d\s()+.-]+", folded):
        return ""
    return re.sub(r"^00(?=[1-9]\d{4})", "", re.sub(r"\D", "", folded))


def number_key(number: Decimal) -> bytes:
    """Sign, magnitude, then digits. A negative has every byte inverted, so that it sorts in reverse."""
    if not number:
        return b"\x80"
    digits = bytes(digit + 1 for digit in number.as_tuple().digits).rstrip(b"\x01")
    positive = bytes([0xC0, 0x80 + number.adjusted()]) + digits + b"\x00"
    return positive if number > 0 else bytes(0xFF - byte for byte in positive)


def unique_hash(stored: Any) -> bytes:
    return hashlib.sha256(caseless(str(stored)).encode()).digest()[:16]


def insert(tx: Tx, entries: Iterable[tuple[Field, int, Any]]) -> None:
    """Each entry is a field, a record's number and its stored value."""
    rows = [
        {
            "field_id": field.id,
            "number": number,
            "key": "\\x" + key(field, one).hex(),
            "text": searchable_text(field, one),
            "unique_hash": "\\x" + unique_hash(one).hex() if field.unique else None,
        }
        for field, number, stored in entries
        for one in (stored if field.type == "multi_select" else [stored])
    ]
    if rows:
        tx.defer(
            """INSERT INTO workspace.record_key (field_id, number, key, text, unique_hash)
            SELECT field_id, number, key, text, unique_hash
            FROM json_populate_recordset(NULL::workspace.record_key, %(rows)s)""",
            rows=as_json(rows),
        )


def containing(tx: Tx, fields: list[Field], word: str) -> list[tuple[UUID, int]] | None:
    """The field and record number of each value that holds the word, from the trigram index.

    None where the index is no help: the word has no trigram, or is so common that a scan soon meets it.
    """
    if not re.search(r"[^\W_]{3}", word):
        return None
    rows = tx.rows(
        "SELECT * FROM workspace.keys_containing(%(fields)s::uuid[], %(word)s, %(most)s)",
        fields=[field.id for field in fields],
        word=word,
        most=RARE + 1,
    )
    return [(row["field_id"], row["number"]) for row in rows] if len(rows) <= RARE else None


def delete(tx: Tx, field: Field, numbers: list[int] | None = None) -> None:
    """These records' keys for the field, or all of its keys."""
    tx.defer(
        """DELETE FROM workspace.record_key
        WHERE field_id = %(field)s AND (%(all)s OR number = ANY (%(numbers)s::bigint[]))""",
        field=field.id,
        all=numbers is None,
        numbers=numbers or [],
    )
