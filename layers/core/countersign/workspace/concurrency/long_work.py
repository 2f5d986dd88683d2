"""Long work names itself in its connection's application_name, so that whoever meets its locks can say why.

The name lasts exactly as long as those locks, and operators see it in pg_stat_activity.
"""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from countersign.db import Tx
from countersign.errors import Conflict
from countersign.messages import _
from countersign.workspace.access import Workspace

LOCK_WAIT_SECONDS = 3  # longer than any ordinary write waits, so that the ordinary one gives way

_PREFIX = "long"
_MARK = "long work"


class LongWork(NamedTuple):
    object_id: str
    tool: str


class Busy(Conflict):
    """A write met the locks of long work, and can be tried again when that ends."""

    def __init__(self, message: str, **details: str) -> None:
        super().__init__("busy", message, **details)

    @classmethod
    def unnamed(cls) -> "Busy":
        return cls(_("Other work is under way, and this has to wait until it ends."))


def announce(tx: Tx, tool: str, object_id: UUID | None) -> None:
    """Mark the transaction as long work, so that writers who meet its locks give way."""
    if not is_announced(tx):
        tx.marks.add(_MARK)
        tx.defer(
            "SET LOCAL application_name = %(name)s; SET LOCAL lock_timeout = %(wait_ms)s",
            name=f"{_PREFIX}:{object_id.hex if object_id else ''}:{tool}"[:63],
            wait_ms=LOCK_WAIT_SECONDS * 1000,
        )
        tx.flush()


def check_history(tx: Tx) -> None:
    """Check the foreign key of long work's history now. Call it before the fence.

    Left to the commit, this check would keep a kill or a cancellation waiting.
    """
    if is_announced(tx):
        tx.defer("SET CONSTRAINTS workspace.change_item_change_id_tenant_id_fkey IMMEDIATE")


def is_announced(tx: Tx) -> bool:
    return _MARK in tx.marks


def among(application_names: Iterable[str]) -> LongWork | None:
    """Return the first long work among the connections with these names, if there is any."""
    parts = (name.split(":") for name in application_names)
    return next((LongWork(*part[1:]) for part in parts if len(part) == 3 and part[0] == _PREFIX), None)


def refusal(workspace: Workspace, work: LongWork) -> Busy:
    """Return the error for a caller who met long work. It names the work only if they may read its object."""
    for obj in workspace.objects(inactive=True):
        if obj.id.hex == work.object_id:
            what = _describe(work.tool, obj.name)
            message = _("{work} is under way, and this has to wait until it ends.", work=what)
            return Busy(message, work=work.tool, object=obj.name)
    return Busy.unnamed()


def _describe(tool: str, object_name: str) -> str:
    match tool:
        case "import_records":
            return _("An import into {object}", object=object_name)
        case "change_field_type":
            return _("A change of a field's type in {object}", object=object_name)
        case "undo_change":
            return _("An undo in {object}", object=object_name)
    return _("A large change to {object}", object=object_name)
