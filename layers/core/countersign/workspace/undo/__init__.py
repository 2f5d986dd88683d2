"""Undo any change from its items alone, so that no tool needs an inverse of its own.

It compares states, not histories: a later change that was itself undone is no obstacle. It holds every
object that it touches alone, so nothing moves between a check and its write.
"""

from contextlib import suppress
from itertools import islice
from uuid import UUID

from countersign.errors import Conflict, Forbidden, NotFound
from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import locks, progress
from countersign.workspace.drafts import Draft
from countersign.workspace.history import log
from countersign.workspace.history.differences import Comparison
from countersign.workspace.history.log import Change
from countersign.workspace.structure import Object
from countersign.workspace.undo import entities, erased, links, outside_effects, records, rights
from countersign.workspace.undo.extent import Extent
from countersign.workspace.undo.reversal import Reversal, UndoConflict

MAX_DIFFERENCES = 40


def run(draft: Draft, reference: str) -> int:
    """Undo a change, and return how many of an import's records were kept."""
    change = _find(draft, reference)
    first, is_redo = _origin(draft, change)
    of_import = first.tool == "import_records" and not is_redo
    undo = Reversal(draft, change, keeps_edited=of_import, of_merge=first.tool == "merge_records")
    rights.require_for_structure(undo)
    _lock(undo)
    erased.leave_out(undo)
    draft.undoes, draft.quiet = change.id, True
    if undo.keeps_edited:
        _undo_import(undo)
    else:
        entities.check_untouched(undo)
        links.check(undo)
        records.restore(undo)
        links.remove_added(undo)
        entities.restore(undo)
        links.add_removed(undo)
    outside_effects.take_back(draft, change, first, is_redo=is_redo)

    # Whole, a piece of structure counts as one delete, and so does an import.
    removed_structure = any(
        item.adds and draft.structure.by_id[key].deleted for key, item in undo.items.items()
    )
    draft.deleted_records += removed_structure
    if undo.keeps_edited:
        draft.deleted_records = min(draft.deleted_records, 1)

    subject = draft.structure.get(Object, change.object_id) if change.object_id else None
    label = first.wording
    draft.describe(subject, _("Redo: {label}", label=label) if is_redo else _("Undo: {label}", label=label))
    written = [item for sample in draft.samples.values() for item in sample]
    comparison = Comparison(draft, written, undo.found, draft.structure.by_id, in_words=True)
    draft.preview.changes += islice(comparison.differences(), MAX_DIFFERENCES)
    return len(undo.kept)


def is_offered(workspace: Workspace, change: Change) -> bool:
    """Return whether the change stands, and the caller's role passes the checks with which its undo begins."""
    if change.undone_by or not change.readable:
        return False
    if workspace.caller.role.is_unlimited:
        return True
    undo = Reversal(Draft(workspace, change.id, {}), change, keeps_edited=False)
    try:
        with suppress(Conflict):  # not a matter of rights, and the undo says what to do about it
            rights.require_for_structure(undo)
        Extent(undo).require_rights()
    except Forbidden:
        return False
    return True


def _lock(undo: Reversal) -> None:
    """Lock all that the undo touches. Rights come first, so a refused caller neither waits nor makes others wait."""
    draft, extent = undo.draft, Extent(undo)
    extent.require_rights()
    draft.first_held = undo.change.object_id
    locks.take(draft.tx, draft.structure, extent.locks())
    if undone_by := draft.tx.value(
        "SELECT id FROM workspace.change WHERE undoes = %(id)s", id=undo.change.id
    ):
        raise Conflict("already_undone", _("This was already undone."), undone_by=str(undone_by)).advising(
            f"It was undone by the change {undone_by}."
        )
    progress.expect(extent.size())


def _find(draft: Draft, reference: str) -> Change:
    with suppress(ValueError):
        for change in log.select(draft, "id = %(id)s", id=UUID(reference)):
            if change.readable:
                return change
    raise NotFound("not_found", _("There is no change {reference}.", reference=names.quoted(reference)))


def _origin(draft: Draft, change: Change) -> tuple[Change, bool]:
    """Return the first change in a chain of undos, and whether this undo redoes it."""
    if not change.undoes:
        return change, False
    row = draft.tx.one(
        """WITH RECURSIVE chain AS (
            SELECT id, undoes, false AS is_redo FROM workspace.change WHERE id = %(id)s
            UNION ALL
            SELECT change.id, change.undoes, NOT is_redo FROM chain JOIN workspace.change ON change.id = chain.undoes)
        SELECT id, is_redo FROM chain WHERE undoes IS NULL""",
        id=change.id,
    )
    [first] = log.select(draft, "id = %(id)s", id=row["id"])
    return first, row["is_redo"]


def _undo_import(undo: Reversal) -> None:
    draft = undo.draft
    links.check(undo)
    records.restore(undo)
    links.remove_added(undo)
    links.add_removed(undo)
    if kept := len(undo.kept):
        draft.warn(_("Records that stay, because they were edited or linked since: {count:,}.", count=kept))
    try:
        entities.check_untouched(undo)
        entities.restore(undo)
    except UndoConflict:
        draft.warn(_("The structure that the import made stays, because it is in use."))
