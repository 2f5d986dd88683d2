"""The "#42" of each record. A number is never reused, and long work keeps nobody from taking the next one."""

import random

from countersign.db import Tx, transaction
from countersign.workspace.concurrency import locks, long_work
from countersign.workspace.structure import Object

# No real number reaches this. A long preview stores its records under a multiple of it plus the numbers that
# they would get, so that they collide with nobody's.
SPAN = 10**12

_ADVANCE = """INSERT INTO workspace.record_counter AS counter (object_id, last_number, set_aside)
    VALUES (%(object)s, %(count)s, %(aside)s)
    ON CONFLICT (object_id) DO UPDATE
    SET last_number = counter.last_number + excluded.last_number, set_aside = counter.set_aside + excluded.set_aside
    RETURNING last_number"""


def reserve(tx: Tx, obj: Object, count: int) -> range:
    """Return the numbers for so many new records."""
    if not count:
        return range(0)
    counter = f"counter:{obj.id}"
    keeps_others_out = counter in tx.marks or locks.holds(tx, locks.on_object(obj.id, exclusive=True))
    if keeps_others_out or not long_work.is_announced(tx):
        tx.marks.add(counter)
        last = tx.value(_ADVANCE, object=obj.id, count=count, aside=0)
    elif tx.rehearsing:
        last = _last_provisional(tx, obj) + count
    else:
        last = _set_aside(tx, obj, count)
    return range(last - count + 1, last + 1)


def live_records(tx: Tx, obj: Object) -> int:
    """Count an object's records without reading them. Every number that was used has a row, deleted or not."""
    live = tx.value(
        """SELECT last_number - set_aside
            + (SELECT coalesce(sum(size), 0) FROM workspace.number_block WHERE object_id = %(object)s)
            - (SELECT count(*) FROM workspace.record WHERE object_id = %(object)s AND deleted)
        FROM workspace.record_counter WHERE object_id = %(object)s""",
        object=obj.id,
    )
    return live or 0


def _set_aside(tx: Tx, obj: Object, count: int) -> int:
    """Reserve numbers in a transaction that commits at once. If the work then fails, they stay unused."""
    with transaction(tx.tenant_id) as apart:
        apart.wait_for_locks(long_work.LOCK_WAIT_SECONDS)
        last: int = apart.value(_ADVANCE, object=obj.id, count=count, aside=count)
    tx.defer(
        "INSERT INTO workspace.number_block (object_id, last_number, size) VALUES (%s, %s, %s)",
        obj.id,
        last,
        count,
    )
    return last


def _last_provisional(tx: Tx, obj: Object) -> int:
    last: int = tx.value(
        """SELECT coalesce(
            (SELECT max(number) FROM workspace.record WHERE object_id = %(object)s AND number > %(span)s),
            %(start)s + (SELECT last_number FROM workspace.record_counter WHERE object_id = %(object)s),
            %(start)s)""",
        object=obj.id,
        span=SPAN,
        start=SPAN * random.randrange(1, 10**6),
    )
    return last
