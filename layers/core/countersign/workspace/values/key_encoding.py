"""Bytes that sort as text and numbers do."""

import hashlib
from decimal import Decimal

PREFIX_BYTES = 112  # a longer key would bloat, and at last overflow, the B-tree


def text_key(folded: str) -> bytes:
    """Return the key of folded text. A long one ends in its hash, so equality is exact and order approximate."""
    whole = folded.encode()
    return whole if len(whole) <= PREFIX_BYTES else whole[:PREFIX_BYTES] + hashlib.sha256(whole).digest()[:16]


def prefix_range(folded: str) -> tuple[bytes, bytes]:
    """Return the bounds between which lies the key of every text that starts so."""
    prefix = folded.encode()[:PREFIX_BYTES]
    return prefix, prefix + b"\xff" * 16


def number_key(number: Decimal) -> bytes:
    """Return sign, magnitude, then digits. A negative has every byte inverted, so that it sorts in reverse."""
    if not number:
        return b"\x80"
    digits = bytes(digit + 1 for digit in number.as_tuple().digits).rstrip(b"\x01")
    positive = bytes([0xC0, 0x80 + number.adjusted()]) + digits + b"\x00"
    return positive if number > 0 else bytes(0xFF - byte for byte in positive)
