"""An undo stops an outside effect that still waits. One that has left cannot be taken back, and it says so."""

from countersign.errors import Conflict, Forbidden
from countersign.messages import _
from countersign.workspace import outside
from countersign.workspace.drafts import Draft, Item
from countersign.workspace.history import log
from countersign.workspace.history.log import Change


def take_back(draft: Draft, change: Change, first: Change, *, is_redo: bool) -> None:
    """Call it after the rest has been undone. `first` is the change that began this chain of undos."""
    if not first.delivery:
        return
    nothing_else = not draft.item_count
    if nothing_else and is_redo:
        raise Conflict("not_undoable", _("An outside effect cannot be redone. Make the change again."))
    if nothing_else and not log.may_steer_effect(draft.caller, first):
        raise Forbidden(
            "forbidden", _("Only its author, or a manager of agents, may stop an outside effect.")
        )
    if is_redo:
        draft.warn(_("Its outside effect is neither sent again nor taken back."))
    else:
        _stop(draft, first, nothing_else=nothing_else)
    for batch in log.items(draft.tx, change, [outside.KIND]):
        draft.log([Item(item.kind, item.entity_id, item.after, item.inverse) for item in batch])


def _stop(draft: Draft, change: Change, *, nothing_else: bool) -> None:
    status = draft.tx.value(
        """UPDATE platform.delivery SET progress = 'stopped', stopped_by = 'undo'
        WHERE id = %(id)s AND progress <> 'delivered' RETURNING status""",
        id=change.id,
    )
    if status == "stopped":
        draft.warn(_("Its outside effect has not been sent, and now will not be."))
    elif status == "unknown":
        draft.warn(
            _(
                "Its outside effect may have arrived, and that cannot be taken back. It will not be tried again."
            )
        )
    else:
        delivered = _("Its outside effect has been delivered, and that cannot be taken back.")
        if nothing_else:
            raise Conflict("not_undoable", delivered)
        draft.warn(delivered)
