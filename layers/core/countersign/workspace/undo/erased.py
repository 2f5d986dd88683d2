"""No undo touches an erased record. Its values are gone, and it must not come back as an empty one."""

from countersign.errors import Conflict
from countersign.messages import _
from countersign.workspace.undo.reversal import Reversal


def leave_out(undo: Reversal) -> None:
    """Have the undo pass over erased records and their links, or refuse it if the change was about nothing else."""
    found = undo.draft.tx.one(
        """WITH reached AS (
            SELECT erased.id, item.position FROM workspace.erasure, unnest(record_ids) erased (id)
            JOIN workspace.change_item item ON erased.id IN (entity_id, link_source_id, link_target_id)
            WHERE change_id = %(change)s)
        SELECT ARRAY(SELECT DISTINCT id FROM reached) AS ids, EXISTS (
            SELECT FROM workspace.change_item
            WHERE change_id = %(change)s AND position NOT IN (SELECT position FROM reached)) AS has_more""",
        change=undo.change.id,
    )
    if not found["ids"]:
        return
    if not found["has_more"]:
        raise Conflict("record_erased", _("This cannot be undone, because its record has been erased."))
    undo.erased.update(found["ids"])
    undo.draft.warn(
        _("Records that stay as they are, because they were erased: {count:,}.", count=len(undo.erased))
    )
